#include "evaluation/cost.hpp"

#include "fixture.hpp"

namespace skelbench {
namespace {

TEST(MultiplyAdds, MatchTheAnalyticalCountOfEachOperator) {
  const auto make_random = [](at::IntArrayRef shape) { return at::randn(shape); };
  const at::Tensor a = make_random({3, 5}), b = make_random({5, 7}), vector = make_random({5}),
                   batch_a = make_random({2, 3, 5}), batch_b = make_random({2, 5, 7}),
                   query = make_random({2, 4, 6, 8}), key = make_random({2, 4, 10, 8}),
                   signal = make_random({2, 6, 9});
  const auto make_recurrent_weights = [&](int64_t gate_count) {
    return std::vector{make_random({gate_count * 4, 5}), make_random({gate_count * 4, 4}),
                       make_random({gate_count * 4}), make_random({gate_count * 4})};
  };
  const at::Tensor hidden_state = make_random({1, 3, 4});
  const std::vector<std::tuple<const char*, int64_t, std::function<void()>>> cases{
      {"matmul", 2 * 3 * 5 * 7, [&] { batch_a.matmul(b); }},
      {"linear", 3 * 5 * 7, [&] { at::linear(a, b.t(), make_random({7})); }},
      {"einsum", 2 * 3 * 5 * 7, [&] { at::einsum("bij,bjk->bik", {batch_a, batch_b}); }},
      {"addmm_", 3 * 5 * 7, [&] { make_random({3, 7}).addmm_(a, b); }},
      {"baddbmm_", 2 * 3 * 5 * 7, [&] { make_random({2, 3, 7}).baddbmm_(batch_a, batch_b); }},
      {"addbmm", 2 * 3 * 5 * 7, [&] { at::addbmm(make_random({3, 7}), batch_a, batch_b); }},
      {"matrix by vector", 3 * 5, [&] { a.matmul(vector); }},
      {"addmv", 3 * 5, [&] { at::addmv(make_random({3}), a, vector); }},
      {"dot", 5, [&] { vector.dot(vector); }},
      {"vecdot", 3 * 5, [&] { at::linalg_vecdot(a, a); }},
      {"outer", 5 * 5, [&] { vector.outer(vector); }},
      {"sparse", 5 * 7, [&] { at::mm(at::eye(5).to_sparse(), b); }},
      {"cdist", 3 * 7 * 5, [&] { at::cdist(a, b.t()); }},
      {"grouped convolution", 2 * 4 * 7 * 3 * 3,
       [&] { at::conv1d(signal, make_random({4, 3, 3}), {}, 1, at::IntArrayRef{0}, 1, 2); }},
      {"transposed convolution", 2 * 6 * 9 * 4 * 3,
       [&] { at::conv_transpose1d(signal, make_random({6, 4, 3}), {}, 2); }},
      {"attention", 2 * 4 * 6 * 10 * (8 + 8),
       [&] { at::scaled_dot_product_attention(query, key, key); }},
      {"attention with narrower values", 2 * 4 * 6 * 10 * (8 + 3),
       [&] { at::scaled_dot_product_attention(query, key, make_random({2, 4, 10, 3})); }},
      {"lstm", 2 * 3 * 4 * 4 * (5 + 4),
       [&] {
         at::lstm(batch_a, {hidden_state, hidden_state}, make_recurrent_weights(4), true, 1, 0,
                  false, false, false);
       }},
      {"gru", 2 * 3 * 3 * 4 * (5 + 4),
       [&] {
         at::gru(batch_a, hidden_state, make_recurrent_weights(3), true, 1, 0, false, false, false);
       }},
      {"elementwise", 0, [&] { (a * a).relu().sum(); }}};
  for (const auto& [name, expected, compute] : cases)
    EXPECT_EQ(count_multiply_adds(compute), expected) << name;
}

}  // namespace
}  // namespace skelbench
