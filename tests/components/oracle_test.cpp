// Compares encoders and SAP with the authors' implementations, run in float64 with random weights.
#include "evaluation/cost.hpp"
#include "fixture.hpp"
#include "training/weights.hpp"

namespace skelbench {
namespace {

class Oracle : public Components {
 protected:
  void SetUp() override { REQUIRE_REAL_DATA(); }

  /// Builds the model that `model_yaml` describes, and loads oracle `name`'s weights and outputs.
  const Model& load_oracle(const std::string& name, const std::string& model_yaml) {
    expected = load_safetensors(get_real_data_path("oracles/" + name + ".expected.safetensors"));
    const Model& model = assemble(model_yaml, 16, 60);
    PretrainedWeights(get_real_data_path("oracles/" + name + ".weights.safetensors"), model)
        .load_into(model, /*needs_classifier=*/true);
    return model;
  }

  /// `model` takes and returns tensors in the authors' order: batch, channels, frames, joints,
  /// persons.
  void expect_match(
      const std::function<at::Tensor(const at::Tensor&, const ForwardContext&)>& model) {
    const at::Tensor input = expected.at("input").requires_grad_();
    {
      const at::NoGradGuard no_grad;
      expect_relative_error("output_eval", model(input, {}), 1e-4);
    }
    const at::Tensor output = model(input, kTraining);
    expect_relative_error("output_train", output, 1e-4);
    (output.cpu() * expected.at("probe")).sum().backward();
    expect_relative_error("input_grad", input.grad(), 3e-2);
  }

  void expect_relative_error(const std::string& name, const at::Tensor& actual, double tolerance) {
    const double error = relative_error(actual, expected.at(name));
    std::cout << name << ": " << error << "\n";
    EXPECT_LT(error, tolerance) << name;
  }

  TensorMap expected;
};

struct PublishedSize {
  std::string encoder;
  /// Includes a 60-class classifier.
  int64_t parameter_count;
  /// Billions of multiply-adds at 100 frames; 0 if none is published.
  double gmac;
};

/// Returns the GMAC that our CTR-GCN saves: it averages over frames before each block's six
/// channel-reducing 1x1 convolutions, and the authors' code averages after them.
double compute_ctr_gcn_saving() {
  double gmac = 0;
  for (const auto [block_count, in_channels, frames] :
       {std::array{1, 3, 100}, {4, 64, 100}, {3, 128, 50}, {2, 256, 25}})
    gmac += 1e-9 * block_count * 6 * in_channels * std::max(8.0, in_channels / 8.0) * (frames - 1) *
            25 * 2;
  return gmac;
}

// The parameter counts exclude Shift-GCN's unused offsets and the ResNet's unused layer.
const auto kPublishedSizes = testing::Values(
    PublishedSize{"shift_gcn", 690'291, 1.19}, PublishedSize{"st_gcn", 3'098'832, 5.70},
    PublishedSize{"agcn", 3'469'510, 6.47}, PublishedSize{"ms_g3d", 3'194'595, 10.92},
    PublishedSize{"ctr_gcn", 1'446'672, 2.97 - compute_ctr_gcn_saving()},
    PublishedSize{"stgcn_pp", 1'403'144, 2.93}, PublishedSize{"resnet", 1'570'628 + 156 * 3, 0});

class EncoderOracle : public Oracle, public testing::WithParamInterface<PublishedSize> {
 protected:
  void expect_match_with_option(const std::string& option) {
    const std::string name = GetParam().encoder;
    const Model& model = load_oracle(name, fmt::format("encoder: {{use: {}, {}{}}}", name, option,
                                                       name == "st_gcn" ? ", dropout: 0" : ""));
    expect_match([&](const at::Tensor& input, const ForwardContext& forward_context) {
      return model.get_objective().classify(
          model.compute_features(input.transpose(1, 4), forward_context));
    });
  }

  void expect_match_on_each_backend() {
    expect_match_with_option("fused: true");
    expect_match_with_option("fused: false");
    if (GetParam().encoder == "shift_gcn") expect_match_with_option("gpu_kernels: true");
  }
};

TEST_P(EncoderOracle, MatchesWithFusedAndReferenceOperators) { expect_match_on_each_backend(); }

TEST_P(EncoderOracle, MatchesOnAGpu) {
  REQUIRE_GPU();
  expect_match_on_each_backend();
}

class EncoderSize : public Components, public testing::WithParamInterface<PublishedSize> {};

TEST_P(EncoderSize, MatchesThePublishedSize) {
  const Model& model = assemble("encoder: " + GetParam().encoder, 100, 60);
  const Json cost = measure_cost(*context, model);
  EXPECT_EQ(cost["parameters"], GetParam().parameter_count);
  // 3% tolerance: we aggregate joints before expanding channels, which saves some multiply-adds.
  if (const double gmac = GetParam().gmac; gmac > 0) {
    EXPECT_NEAR(cost["multiply_adds"].get<double>() / 1e9, gmac, 0.03 * gmac);
  }
}

const auto kTestNameGenerator = [](const auto& info) { return info.param.encoder; };
INSTANTIATE_TEST_SUITE_P(, EncoderOracle, kPublishedSizes, kTestNameGenerator);
INSTANTIATE_TEST_SUITE_P(, EncoderSize, kPublishedSizes, kTestNameGenerator);

TEST_F(Oracle, StGcnBuildsTheAuthorsGraph) {
  const TensorMap state = get_tensors(assemble("encoder: st_gcn", 16, 60).get_state());
  EXPECT_LT(relative_error(
                state.at("encoder.A"),
                load_safetensors(get_real_data_path("oracles/st_gcn.weights.safetensors")).at("A")),
            1e-3);
}

TEST_F(Oracle, SapMatchesTheAuthorsImplementation) {
  expected = load_safetensors(get_real_data_path("oracles/sap.expected.safetensors"));
  const TensorMap weights = load_safetensors(get_real_data_path("oracles/sap.weights.safetensors"));
  const auto create_sap = [&](const Json& options) {
    auto component = create("view_selector", "sap", options, {2, 16, 25, 3});
    for (const StateTensor& state : component->state())
      state.value.detach().copy_(weights.at(state.name).view_as(state.value));
    return component;
  };
  const auto gated = create_sap({});
  expect_match([&](const at::Tensor& input, const ForwardContext& forward_context) {
    return gated->forward(input.transpose(1, 4), forward_context).transpose(1, 4);
  });
  const auto stacked = create_sap({{"fusion", "stack"}});
  expect_relative_error(
      "angles", stacked->forward(expected.at("input").transpose(1, 4), {}).transpose(1, 4), 1e-4);
}

}  // namespace
}  // namespace skelbench
