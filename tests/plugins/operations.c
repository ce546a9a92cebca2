/* A combiner whose create function runs every stable operation, and fails unless each returns the
 * expected values. */
#include <math.h>
#include <skelbench/c_plugin.h>
#include <stdio.h>

static sb_call* call;
static char error_message[1024];

static sb_tensor* make_vector(int64_t count, const float* values) {
  sb_tensor* result = SB_ZEROS(call, count);
  memcpy(sb_view(call, result).data, values, count * sizeof(float));
  return result;
}

static void expect_values(int line, sb_tensor* result, int64_t count, const float* values) {
  result = SB_OP(call, "reshape", SB_OP(call, "to.dtype", result, "float32"), SB_ITEMS(-1));
  const DLTensor view = sb_view(call, SB_OP(call, "contiguous", result));
  int matches = view.data != NULL && view.shape[0] == count;
  for (int64_t i = 0; matches && i < count; ++i)
    matches = fabsf(((float*)view.data)[i] - values[i]) < 1e-3F;
  if (!matches)
    snprintf(error_message + strlen(error_message), sizeof(error_message) - strlen(error_message),
             "unexpected result at line %d; ", line);
}

#define VALUES(...) \
  sizeof((float[]){__VA_ARGS__}) / sizeof(float), (float[]) { __VA_ARGS__ }
#define OP(...) SB_OP(call, __VA_ARGS__)
#define VECTOR(...) make_vector(VALUES(__VA_ARGS__))
#define MATRIX_2X2(...) OP("reshape", VECTOR(__VA_ARGS__), SB_ITEMS(2, 2))
#define EXPECT(result, ...) expect_values(__LINE__, result, VALUES(__VA_ARGS__))

static void test_arithmetic(sb_tensor* a, sb_tensor* b) {
  EXPECT(OP("add.Tensor", a, b), 5, 4, 5, 5);
  EXPECT(OP("sub.Tensor", a, b), -3, 0, 1, 3);
  EXPECT(OP("mul.Tensor", a, b), 4, 4, 6, 4);
  EXPECT(OP("div.Tensor", a, b), 0.25, 1, 1.5, 4);
  EXPECT(OP("add.Scalar", a, 0.5), 1.5, 2.5, 3.5, 4.5);
  EXPECT(OP("sub.Scalar", a, 1), 0, 1, 2, 3);
  EXPECT(OP("mul.Scalar", a, 2), 2, 4, 6, 8);
  EXPECT(OP("div.Scalar", a, 2), 0.5, 1, 1.5, 2);
  EXPECT(OP("pow.Tensor_Scalar", a, 2), 1, 4, 9, 16);
  EXPECT(OP("maximum", a, b), 4, 2, 3, 4);
  EXPECT(OP("minimum", a, b), 1, 2, 2, 1);
  EXPECT(OP("clamp", a, NULL, 2.5), 1, 2, 2.5, 2.5);
  EXPECT(OP("neg", VECTOR(2)), -2);
  EXPECT(OP("abs", VECTOR(-2)), 2);
  EXPECT(OP("exp", VECTOR(1)), 2.7183);
  EXPECT(OP("log", VECTOR(2)), 0.6931);
  EXPECT(OP("sqrt", VECTOR(9)), 3);
  EXPECT(OP("rsqrt", VECTOR(4)), 0.5);
  EXPECT(OP("sin", VECTOR(1)), 0.8415);
  EXPECT(OP("cos", VECTOR(1)), 0.5403);
  EXPECT(OP("tanh", VECTOR(1)), 0.7616);
}

static void test_comparisons(sb_tensor* a, sb_tensor* b) {
  sb_tensor* is_greater = OP("gt.Tensor", a, b);
  EXPECT(is_greater, 0, 0, 1, 1);
  EXPECT(OP("eq.Tensor", a, b), 0, 1, 0, 0);
  EXPECT(OP("logical_not", is_greater), 1, 1, 0, 0);
  EXPECT(OP("logical_and", is_greater, OP("gt.Scalar", b, 1)), 0, 0, 1, 0);
  EXPECT(OP("where.self", is_greater, b, a), 1, 2, 2, 1);
  EXPECT(OP("masked_fill.Scalar", a, is_greater, 9), 1, 2, 9, 9);
}

static void test_reductions(sb_tensor* a, sb_tensor* b) {
  EXPECT(OP("sum", a), 10);
  EXPECT(OP("mean", a), 2.5);
  EXPECT(OP("sum.dim_IntList", a, SB_ITEMS(0), 1), 4, 6);
  EXPECT(OP("mean.dim", a, SB_ITEMS(1)), 1.5, 3.5);
  EXPECT(OP("var.dim", a, SB_ITEMS(0)), 2, 2);
  EXPECT(OP("var.dim", a, SB_ITEMS(0), 0), 1, 1);
  EXPECT(OP("amax", b, SB_ITEMS(1)), 4, 2);
  EXPECT(OP("argmax", a, 1), 1, 1);
  EXPECT(OP("logsumexp", VECTOR(0, 0), SB_ITEMS(0)), 0.6931);
  EXPECT(OP("linalg_vector_norm", VECTOR(3, 4), 2, SB_ITEMS(0)), 5);
  EXPECT(OP("cumsum", a, 1), 1, 3, 3, 7);
  EXPECT(OP("topk", VECTOR(1, 5, 3), 2), 5, 3);
}

static void test_shape_operations(sb_tensor* a, sb_tensor* b) {
  sb_tensor* index = OP("to.dtype", MATRIX_2X2(1, 1, 0, 1), "int64");
  EXPECT(OP("permute", a, SB_ITEMS(1, 0)), 1, 3, 2, 4);
  EXPECT(OP("transpose.int", a, 0, 1), 1, 3, 2, 4);
  EXPECT(OP("select.int", OP("flatten.using_ints", a), 0, 2), 3);
  EXPECT(OP("expand", OP("unsqueeze", VECTOR(1, 2), 1), SB_ITEMS(2, 2)), 1, 1, 2, 2);
  EXPECT(OP("select.int", OP("squeeze.dim", OP("slice.Tensor", a, 0, 1, 2), 0), 0, 0), 3);
  EXPECT(OP("chunk", a, 2, 1), 1, 3);
  EXPECT(OP("cat", SB_ITEMS(a, b), 1), 1, 2, 4, 2, 3, 4, 2, 1);
  EXPECT(OP("stack", SB_ITEMS(VECTOR(1, 2), VECTOR(3, 4)), 1), 1, 3, 2, 4);
  EXPECT(OP("flip", a, SB_ITEMS(0)), 3, 4, 1, 2);
  EXPECT(OP("roll", VECTOR(1, 2, 3), SB_ITEMS(1), SB_ITEMS(0)), 3, 1, 2);
  EXPECT(OP("constant_pad_nd", VECTOR(1), SB_ITEMS(1, 2), 7), 7, 1, 7, 7);
  EXPECT(OP("index_select", a, 1, OP("to.dtype", VECTOR(1), "int64")), 2, 4);
  EXPECT(OP("gather", a, 1, index), 2, 2, 3, 4);
  EXPECT(OP("scatter_add", a, 1, index, b), 1, 8, 5, 5);
  EXPECT(OP("diagonal", a), 1, 4);
}

static void test_layers(sb_tensor* a, sb_tensor* b) {
  sb_tensor *image = OP("reshape", a, SB_ITEMS(1, 1, 2, 2)), *mean = VECTOR(0, 0),
            *minus_one_and_one = VECTOR(-1, 1);
  EXPECT(OP("matmul", a, b), 8, 4, 20, 10);
  EXPECT(OP("einsum", "ij,kj->ki", SB_ITEMS(a, b)), 8, 20, 4, 10);
  EXPECT(OP("linear", a, b, minus_one_and_one), 7, 5, 19, 11);
  EXPECT(OP("conv1d", OP("reshape", a, SB_ITEMS(1, 1, 4)),
            OP("reshape", minus_one_and_one, SB_ITEMS(1, 1, 2)), NULL, SB_ITEMS(2), SB_ITEMS(1)),
         1, 1, -4);
  EXPECT(OP("conv2d", image, OP("reshape", minus_one_and_one, SB_ITEMS(1, 1, 2, 1)), VECTOR(1)), 3,
         3);
  EXPECT(OP("max_pool2d", image, SB_ITEMS(1, 2), SB_ITEMS(1, 1)), 2, 4);
  EXPECT(OP("batch_norm", a, NULL, NULL, mean, VECTOR(1, 1), 1, 0.5, 1e-5, 0), -1, -1, 1, 1);
  EXPECT(mean, 1, 1.5);
  EXPECT(OP("layer_norm", a, SB_ITEMS(2)), -1, 1, -1, 1);
  EXPECT(OP("scaled_dot_product_attention", SB_ZEROS(call, 1, 1, 1, 2), image, image), 2, 3);
  EXPECT(OP("dropout", minus_one_and_one, 0.5, 0), -1, 1);
  EXPECT(OP("dropout", minus_one_and_one, 1, 1), 0, 0);
  EXPECT(OP("relu", minus_one_and_one), 0, 1);
  EXPECT(OP("leaky_relu", minus_one_and_one), -0.01, 1);
  EXPECT(OP("gelu", minus_one_and_one), -0.1587, 0.8413);
  EXPECT(OP("sigmoid", minus_one_and_one), 0.2689, 0.7311);
  EXPECT(OP("softplus", minus_one_and_one), 0.3133, 1.3133);
  EXPECT(OP("softmax.int", minus_one_and_one, 0), 0.1192, 0.8808);
  EXPECT(OP("log_softmax.int", minus_one_and_one, 0), -2.1269, -0.1269);
  EXPECT(OP("cross_entropy_loss", a, OP("to.dtype", VECTOR(0, 1), "int64")), 0.8133);
}

/* Checks the mean and variance of random `samples`, with a tolerance of 0.1. */
static void expect_mean_and_variance(int line, sb_tensor* samples, float mean, float variance) {
  sb_tensor* mean_and_variance =
      OP("stack", SB_ITEMS(OP("mean", samples), OP("var.dim", samples, SB_ITEMS(0))));
  expect_values(line, OP("div.Scalar", mean_and_variance, 100), VALUES(mean / 100, variance / 100));
}

static void test_tensor_creation(sb_tensor* a) {
  sb_tensor *copy = OP("clone", a), *sample_buffer = SB_ZEROS(call, 100000);
  EXPECT(OP("new_zeros", a, SB_ITEMS(3)), 0, 0, 0);
  EXPECT(OP("new_full", a, SB_ITEMS(1), 2.5, "int64"), 2);
  EXPECT(OP("to.other", VECTOR(0, 3), OP("to.dtype", a, "bool")), 0, 1);
  OP("copy_", copy, VECTOR(7, 8));
  EXPECT(copy, 7, 8, 7, 8);
  EXPECT(OP("detach", a), 1, 2, 3, 4);
  expect_mean_and_variance(__LINE__, OP("rand_like", sample_buffer), 0.5F, 1.0F / 12);
  expect_mean_and_variance(__LINE__, OP("randn_like", sample_buffer), 0, 1);
  expect_mean_and_variance(__LINE__, OP("uniform_", sample_buffer, 2, 8), 5, 3);
  expect_mean_and_variance(__LINE__, OP("normal_", sample_buffer, 3, 2), 3, 4);
}

static sb_status create(sb_call* current_call, const sb_setup* setup, void** self) {
  (void)setup, (void)self;
  call = current_call;
  sb_tensor *a = MATRIX_2X2(1, 2, 3, 4), *b = MATRIX_2X2(4, 2, 2, 1);
  test_arithmetic(a, b);
  test_comparisons(a, b);
  test_reductions(a, b);
  test_shape_operations(a, b);
  test_layers(a, b);
  test_tensor_creation(a);
  return error_message[0] == '\0' ? SB_OK : call->host->fail(call, error_message);
}

static sb_status forward(void* self, sb_call* current_call, sb_tensor* losses, sb_tensor** output) {
  (void)self;
  return sb_return(SB_OP(current_call, "sum", losses), output);
}

SB_ENTRY(0, 0) {
  static const sb_component component = {.size = sizeof(sb_component),
                                         .kind = SB_COMBINER,
                                         .name = "every_operation",
                                         .create = create,
                                         .forward = forward};
  return &component;
}
