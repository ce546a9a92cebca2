#pragma once

#include "report/redaction.hpp"
#include "report/table.hpp"

namespace skelbench {

/// One experiment's part of a report.
struct ReportSection {
  std::string experiment;
  Scores scores;
  Pivot pivot;
  /// The maximum number of cells that get per-cell figures; the best-scoring cells are selected.
  size_t max_figure_cells;
};

struct Report {
  /// A self-contained HTML document.
  std::string html;
  /// Maps sanitized file names to the report's figures as SVG documents.
  std::map<std::string, std::string> figures;
};

Report make_report(Database& database, const ResultsDirectory& results,
                   const std::vector<ReportSection>& sections,
                   const PrivateDataOptions& private_data);

}  // namespace skelbench
