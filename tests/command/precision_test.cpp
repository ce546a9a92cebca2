#include <fmt/format.h>

#include "support/workspace.hpp"

namespace skelbench {
namespace {

using Precision = Workspace;

TEST_F(Precision, ProvenanceRecordsEffectivePrecisionAndBf16IsNotEmulated) {
  write_experiment(R"(
train: {partitions: []}
matrix:
  model.encoder: [{use: filter_bank, width: 8}, {use: covariance, components: 8}]
  train.precision: [fp32, bf16]
)");
  expect_success({"run", "e.yaml", "-j", "2"});
  const bool has_bf16 = __builtin_cpu_supports("avx512bf16");
  for (const std::string encoder : {"filter_bank", "covariance"}) {
    const auto read_values = [&](const std::string& source, const std::string& precision) {
      return query_column(fmt::format(
          "SELECT value FROM {} AND run IN (SELECT run FROM params WHERE key = 'model.encoder' "
          "AND value = '{}' INTERSECT SELECT run FROM labels WHERE label = '{}')",
          source, encoder, precision));
    };
    // The covariance encoder computes in fp32 regardless of train.precision.
    const bool runs_bf16 = has_bf16 && encoder == "filter_bank";
    const std::string precision_source = "provenance WHERE key = 'precision'",
                      loss_source = "metrics WHERE name = 'loss'";
    EXPECT_EQ(read_values(precision_source, "fp32"), Json(Strings(2, "fp32")));
    EXPECT_EQ(read_values(precision_source, "bf16"), Json(Strings(2, runs_bf16 ? "bf16" : "fp32")));
    EXPECT_EQ(read_values(loss_source, "bf16") != read_values(loss_source, "fp32"), runs_bf16)
        << encoder;
  }
}

}  // namespace
}  // namespace skelbench
