// Tests whole encoders on each backend. operator_test.cpp tests their operators one by one.
#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>

#include "evaluation/cost.hpp"
#include "fixture.hpp"
#include "kinks.hpp"
#include "step_result.hpp"

namespace skelbench {
namespace {

const Json kReference{{"fused", false}}, kCpuKernels{{"fused", true}},
    kCudaKernels{{"gpu_kernels", true}};

struct EncoderCase {
  sb_shape shape;
  int64_t batch_size, width;
  bool has_absent_sequences = false;
  /// The bound of Shift-GCN's temporal offsets, in frames.
  double max_offset = 1;
};

class Fused : public Components {
 protected:
  /// Generates a random input, and parameters that keep the encoder away from the
  /// non-differentiable points of ReLU and max pooling.
  void prepare(const std::string& encoder_name, const EncoderCase& test_case) {
    encoder_name_ = encoder_name;
    case_ = test_case;
    const auto [persons, frames, joints, channels] = test_case.shape;
    write_file("layout.yaml",
               fmt::format("{{joints: {}, bones: [{}]}}", joints, joints > 2 ? "[0, 1, 2]" : ""));
    data.layout = load_layout("./layout.yaml");
    const auto encoder = create_encoder(kReference);
    at::manual_seed(get_test_seed());
    input_ = at::randn({test_case.batch_size, persons, frames, joints, channels});
    if (test_case.has_absent_sequences) {
      input_.select(1, persons - 1).slice(0, 2).zero_();
      input_[0][0].zero_();
    }
    for (const StateTensor& state : encoder->state()) {
      at::Tensor value = state.value.detach();
      if (state.name.ends_with("ypos")) value.uniform_(-test_case.max_offset, test_case.max_offset);
      if (value.dim() == 1 || state.name.ends_with("Mask")) value += 0.3 * at::rand_like(value);
      // Ten residual branches with unscaled outputs would amplify rounding errors.
      if (state.name.ends_with("bn2.weight")) value *= 0.3;
      state.value.set_data(value.to(at::kDouble));
    }
    const auto forward = [&] { return encoder->forward(input_.to(at::kDouble), kTraining); };
    move_away_from_kinks(forward);
    initial_state_.clear();
    for (const StateTensor& state : encoder->state())
      initial_state_[state.name] = state.value.detach().to(at::kFloat);
    EXPECT_GT(measure_relu_margin([&] { output_gradient_ = at::randn(forward().sizes()); }),
              kMinReluMargin);
  }

  /// Runs one training step, then a forward pass in evaluation mode.
  StepResult run_step(const Json& backend_options, at::ScalarType type = at::kFloat) const {
    const auto encoder = create_encoder(backend_options);
    const at::Device step_device = type == at::kDouble ? at::kCPU : device;
    for (const StateTensor& state : encoder->state())
      state.value.set_data(
          initial_state_.at(state.name).to(step_device, type, false, /*copy=*/true));
    // Absent (all-zero) persons are deduplicated only if the input needs no gradient.
    const at::Tensor input = input_.to(step_device, type, false, /*copy=*/true)
                                 .requires_grad_(!case_.has_absent_sequences);
    const at::Tensor output = encoder->forward(input, kTraining);
    output.backward(output_gradient_.to(output.options()));

    StepResult result{{{"output", output.detach().cpu()}}};
    if (input.requires_grad()) result.gradients["input"] = input.grad().cpu();
    for (const StateTensor& state : encoder->state()) {
      if (state.trainable) {
        result.gradients[state.name] = state.value.grad().cpu();
      } else {
        result.values[state.name] = state.value.cpu();
      }
    }
    const at::NoGradGuard no_grad;
    result.values["output in evaluation"] = encoder->forward(input.detach(), {}).cpu();
    return result;
  }

  StepResult run_step_in_bf16(const Json& backend_options) const {
    at::autocast::set_autocast_dtype(device.type(), at::kBFloat16);
    at::autocast::set_autocast_enabled(device.type(), true);
    const auto disable_autocast =
        c10::make_scope_exit([&] { at::autocast::set_autocast_enabled(device.type(), false); });
    return run_step(backend_options);
  }

  void expect_agreement(const std::string& encoder_name, const std::vector<EncoderCase>& cases,
                        const Json& backend_options) {
    at::set_num_threads(2);
    for (const auto& [index, test_case] : std::views::enumerate(cases)) {
      SCOPED_TRACE(fmt::format("case {}", index));
      prepare(encoder_name, test_case);
      const StepResult expected = run_step(kReference, at::kDouble);
      const auto compare = [&] { expect_close(run_step(backend_options), expected, {5e-4, 1e-3}); };
      backend_options == kCpuKernels ? for_each_instruction_set(compare) : compare();
    }
  }

  void expect_bf16_error_like_reference(const Json& backend_options) {
    prepare("shift_gcn", {{2, 24, 20, 3}, 6, 16, true});
    const StepResult expected = run_step(kReference, at::kDouble),
                     actual = run_step_in_bf16(backend_options),
                     reference = run_step_in_bf16(kReference);
    const auto expect_similar_error = [&](auto StepResult::* tensors, const char* name) {
      const at::Tensor& exact = (expected.*tensors).at(name);
      EXPECT_LT(relative_error((actual.*tensors).at(name), exact),
                1.3 * relative_error((reference.*tensors).at(name), exact))
          << name;
    };
    for (const char* name : {"output", "output in evaluation"})
      expect_similar_error(&StepResult::values, name);
    for (const char* name :
         {"l1.gcn1.Linear_weight", "l5.residual.conv.weight", "l10.gcn1.Feature_Mask"})
      expect_similar_error(&StepResult::gradients, name);
  }

  static void expect_identical(const StepResult& a, const StepResult& b) {
    for (const auto tensors : {&StepResult::values, &StepResult::gradients}) {
      for (const auto& [name, tensor] : a.*tensors)
        EXPECT_TRUE(tensor.equal((b.*tensors).at(name))) << name;
    }
  }

 private:
  std::unique_ptr<Component> create_encoder(Json options) const {
    options["width"] = case_.width;
    if (encoder_name_ == "shift_gcn") options["offset_gradient"] = "exact";
    if (encoder_name_ == "st_gcn") options["dropout"] = 0.0;
    return create("encoder", encoder_name_, options, case_.shape);
  }

  std::string encoder_name_;
  EncoderCase case_{};
  at::Tensor input_, output_gradient_;
  TensorMap initial_state_;
};

std::vector<EncoderCase> make_shift_gcn_cases() {
  // The first case has as many input channels as `width`, and the second has temporal offsets
  // larger than the frame count. The remaining cases have random shapes.
  std::vector<EncoderCase> cases{{{1, 13, 4, 4}, 8, 4}, {{1, 8, 3, 2}, 9, 9, false, 12}};
  Random random(Seed(3));
  const auto draw_integer = [&](int64_t min, int64_t max) {
    return static_cast<int64_t>(random.uniform(min, max + 1));
  };
  for (int index = 0; index < 12; ++index) {
    cases.push_back(
        {{draw_integer(1, 2), draw_integer(5, 45), draw_integer(1, 34), draw_integer(2, 5)},
         draw_integer(5, 7),
         draw_integer(2, 18),
         index % 2 == 1,
         index % 3 == 0 ? 6.0 : 1.0});
  }
  return cases;
}

TEST_F(Fused, ShiftGcnAgreesWithTheFloat64Reference) {
  expect_agreement("shift_gcn", make_shift_gcn_cases(), kCpuKernels);
}

TEST_F(Fused, ShiftGcnInBf16IsAsAccurateAsTheReferenceInBf16) {
  expect_bf16_error_like_reference(kCpuKernels);
}

TEST_F(Fused, ShiftGcnCudaKernelsAgreeWhenEmulated) {
  expect_agreement("shift_gcn", make_shift_gcn_cases(), kCudaKernels);
  expect_bf16_error_like_reference(kCudaKernels);
}

TEST_F(Fused, ShiftGcnCudaKernelsAgreeOnAGpu) {
  REQUIRE_GPU();
  expect_agreement("shift_gcn", make_shift_gcn_cases(), kCudaKernels);
  expect_bf16_error_like_reference(kCudaKernels);
}

TEST_F(Fused, ShiftGcnCudaKernelsRepeatBitForBitOnAGpu) {
  REQUIRE_GPU();
  prepare("shift_gcn", {{2, 37, 33, 3}, 3, 9, false, 3});
  expect_identical(run_step_in_bf16(kCudaKernels), run_step_in_bf16(kCudaKernels));
  expect_identical(run_step(kCudaKernels), run_step(kCudaKernels));
}

class FusedEncoder : public Fused, public testing::WithParamInterface<std::string> {};

TEST_P(FusedEncoder, AgreesWithTheFloat64Reference) {
  // The first case has fewer channels than MultiScaleBranches has branches. The second has an odd
  // width and absent persons. The third has enough channels and frames for Winograd convolution.
  std::vector<EncoderCase> cases{
      {{1, 7, 3, 2}, 9, 3}, {{2, 9, 7, 3}, 5, 7, true}, {{1, 23, 4, 5}, 4, 17}};
  // MS-G3D's many batch norms of one channel make even LibTorch's fp32 exceed the tolerance.
  if (GetParam() == "ms_g3d") cases[0].width = 12;
  expect_agreement(GetParam(), cases, kCpuKernels);
}

TEST_P(FusedEncoder, RepeatsBitForBitOnSeveralThreads) {
  at::set_num_threads(3);
  prepare(GetParam(), {{2, 20, 17, 3}, 7, 8, true, 3});
  expect_identical(run_step(kCpuKernels), run_step(kCpuKernels));
}

TEST_P(FusedEncoder, ProvenanceHasTheBackendThatRan) {
  const auto measure_backend = [&](const std::string& option) {
    const Model& model =
        assemble(fmt::format("encoder: {{use: {}, width: 6, {}}}, view_selector: view_adaptive",
                             GetParam(), option),
                 8, 3);
    return detect_backend_and_precision(*context, model).at("backend");
  };
  EXPECT_EQ(measure_backend("fused: true"), "cpu");
  EXPECT_EQ(measure_backend("fused: false"), "reference");
  EXPECT_EQ(measure_backend("gpu_kernels: true"),
            GetParam() == "shift_gcn" ? "cuda_emulation" : "cpu");
}

INSTANTIATE_TEST_SUITE_P(, FusedEncoder,
                         testing::Values("shift_gcn", "st_gcn", "agcn", "ms_g3d", "ctr_gcn",
                                         "stgcn_pp", "resnet", "gru", "filter_bank"),
                         [](const auto& info) { return info.param; });

TEST_F(Fused, GruDividesABatchAmongManyThreadsAndIsCloseInBf16) {
  prepare("gru", {{1, 11, 5, 3}, 7, 21});
  const StepResult expected = run_step(kReference, at::kDouble);
  at::set_num_threads(6);
  expect_close(run_step(kCpuKernels), expected, {1e-4, 1e-4, 0.01});
  expect_close(run_step_in_bf16(kCpuKernels), expected, {0.02, 0.02, 0.01});
}

TEST_F(Fused, DropoutMatchesTheReferenceInVarianceAndFiniteDifferences) {
  const at::Tensor input = at::randn({6, 1, 8, 25, 3}), noise = 1e-3 * at::randn_like(input);
  const auto encode = [&](bool fused, const at::Tensor& x, uint64_t seed) {
    const auto encoder = create("encoder", "st_gcn",
                                {{"width", 8}, {"fused", fused}, {"dropout", 0.3}}, {1, 8, 25, 3});
    at::manual_seed(seed);
    return encoder->forward(x, kTraining);
  };
  const auto measure_variation = [&](bool fused) {
    return relative_error(encode(fused, input, 1), encode(fused, input, 2));
  };
  EXPECT_NEAR(measure_variation(true), measure_variation(false), 0.05 * measure_variation(false));

  const at::Tensor x = input.clone().requires_grad_();
  encode(true, x, 1).square().sum().backward();
  const at::Tensor step = x.grad() * (noise.norm() / x.grad().norm()) / 10;
  const at::Tensor difference = encode(true, input + step, 1).to(at::kDouble).square().sum() -
                                encode(true, input - step, 1).to(at::kDouble).square().sum();
  EXPECT_LT(relative_error(2 * (x.grad() * step).sum(), difference), 0.1);
}

}  // namespace
}  // namespace skelbench
