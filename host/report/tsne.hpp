#pragma once

#include "report/drawing.hpp"

namespace skelbench {

/// Embeds `rows` in two dimensions with exact t-SNE (van der Maaten and Hinton 2008) and a
/// perplexity of at most 30. The result is deterministic. The cost is quadratic in the row count,
/// which limits it to about 1,000 rows.
Points compute_tsne(const std::vector<std::vector<float>>& rows);

}  // namespace skelbench
