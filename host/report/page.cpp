#include "report/page.hpp"

#include <fmt/ranges.h>

#include <future>
#include <regex>

#include "base/declaration.hpp"
#include "base/text.hpp"
#include "report/figures.hpp"
#include "report/statistics.hpp"
#include "report/tsne.hpp"
#include "version.hpp"

namespace skelbench {
namespace {

using Strings = std::vector<std::string>;
/// Alternative drawings of one figure, each with its title.
using FigureVariants = std::vector<std::pair<std::string, Markup>>;

/// An SQL condition: `run` belongs to a cell whose id is in the bound JSON array.
constexpr std::string_view kRunInCells =
    "run IN (SELECT run FROM run_rows WHERE cell IN (SELECT value FROM json_each(?)))";

Markup render_html_table(const Table& table) {
  Markup head, body, notes;
  for (const std::string& column : table.result_set.columns)
    head += make_element("th", {{"tabindex", 0.0}}, column);
  for (size_t row = 0; row < table.result_set.rows.size(); ++row) {
    Markup entries;
    for (size_t column = 0; column < table.result_set.columns.size(); ++column) {
      const Json& value = table.result_set.rows[row][column];
      const Markup text = value.is_null() ? "" : format_value(value);
      entries += wrap_in_tag(
          "td", table.best_entries.contains({row, column}) ? wrap_in_tag("b", text) : text);
    }
    body += wrap_in_tag("tr", entries);
  }
  for (const std::string& note : table.notes) notes += make_element("p", {{"class", "note"}}, note);
  return make_element("div", {{"class", "wide"}},
                      wrap_in_tag("table", wrap_in_tag("thead", wrap_in_tag("tr", head)) +
                                               wrap_in_tag("tbody", body))) +
         notes;
}

/// Returns a <figure> element, or empty markup if `drawing` is empty.
Markup make_figure(const std::string& caption, const Markup& drawing) {
  return drawing.code().empty()
             ? Markup()
             : wrap_in_tag("figure", wrap_in_tag("figcaption", caption) + drawing);
}

/// Returns `figures` under a heading and a note, or empty markup if `figures` is empty.
Markup make_figure_group(const std::string& title, const std::string& note, const Markup& figures) {
  if (figures.code().empty()) return {};
  return wrap_in_tag("h3", title) + make_element("p", {{"class", "note"}}, note) +
         make_element("div", {{"class", "figures"}}, figures);
}

/// Draws t-SNE plots of the features in `sample`, colored by class and, if there are several
/// cameras, by camera.
FigureVariants draw_feature_embeddings(const Json& sample, const Strings& classes) {
  const Points points = compute_tsne(sample.at("features"));
  const std::set<std::string, decltype(&natural_less)> sorted_cameras(
      sample.at("cameras").begin(), sample.at("cameras").end(), natural_less);
  const Strings cameras(sorted_cameras.begin(), sorted_cameras.end());
  std::vector<int64_t> camera_indices;
  for (const std::string camera : sample.at("cameras"))
    camera_indices.push_back(std::ranges::find(cameras, camera) - cameras.begin());
  FigureVariants embeddings{
      {"by class", draw_scatter_figure(points, sample.at("labels"), classes)}};
  if (cameras.size() > 1)
    embeddings.emplace_back("by camera", draw_scatter_figure(points, camera_indices, cameras));
  return embeddings;
}

/// Returns an empty SVG element with the clips of `sample` attached as data; page.js animates them.
Markup make_skeleton_player(const Json& sample, const Strings& classes) {
  Json data{{"clips", sample.at("clips")},
            {"parents", sample.at("parents")},
            {"spine", sample.at("spine")}};
  for (Json& clip : data["clips"]) clip["label"] = classes.at(clip.at("label"));
  return make_element("div", {{"data-skeleton", serialize_json(data)}}, make_svg(460, 320, {}));
}

/// Returns up to `count` cells, in their original order. Selects the best cell of each ranking
/// group, then the second best of each, and so on. Cells without a score are selected last.
std::vector<const CellScores*> select_best_cells(const Scores& scores, const std::string& protocol,
                                                 size_t count) {
  std::multimap<double, const CellScores*, std::greater<>> cells_by_score;
  for (const CellScores& cell : scores.cells) {
    const auto seed_scores = cell.protocol_scores.find(protocol);
    cells_by_score.emplace(
        get_sort_key(scores.metric,
                     seed_scores == cell.protocol_scores.end() ? nullptr : &seed_scores->second),
        &cell);
  }
  std::map<CellScores::RankingGroup, size_t> next_ranks;
  std::set<std::pair<size_t, const CellScores*>> cells_by_rank;
  for (const auto& [value, cell] : cells_by_score)
    cells_by_rank.emplace(std::isinf(value) ? SIZE_MAX : next_ranks[cell->get_ranking_group()]++,
                          cell);
  std::vector<const CellScores*> selected;
  for (const auto& [rank, cell] : cells_by_rank) {
    if (selected.size() < count) selected.push_back(cell);
  }
  std::ranges::sort(selected);
  return selected;
}

class SectionWriter {
 public:
  SectionWriter(Database& database, const ResultsDirectory& results, const ReportSection& section,
                const PrivateDataOptions& private_data, PathRedactor& redactor, Report& report)
      : database_(database),
        results_(results),
        section_(section),
        disclosure_(private_data),
        redactor_(redactor),
        scores_(redactor.redact_labels(section.scores)),
        report_(report) {
    // The figures show the protocol with the most scored cells; the count for "linear" is weighted
    // by 1.5.
    std::map<std::string, int> protocol_weights;
    for (const CellScores& cell : scores_.cells) {
      std::ranges::copy(cell.row_ids, std::back_inserter(cell_row_ids_));
      for (const auto& [name, seed_scores] : cell.protocol_scores)
        protocol_weights[name] += seed_scores.values.empty() ? 0 : name == "linear" ? 3 : 2;
    }
    protocol_ = std::ranges::max_element(protocol_weights, {}, [](const auto& entry) {
                  return entry.second;
                })->first;
    plotted_cells_ = select_best_cells(scores_, protocol_, section.max_figure_cells);
  }

  Markup write() {
    Markup markup = wrap_in_tag("h2", section_.experiment) +
                    render_html_table(make_table(scores_, section_.pivot)) +
                    write_unfinished_runs();
    markup += write_axis_effect_figures();
    if (plotted_cells_.size() < scores_.cells.size())
      markup +=
          wrap_in_tag("p", fmt::format("The figures below show {} of the {} cells: the best{}.",
                                       plotted_cells_.size(), scores_.cells.size(),
                                       count_test_sets(scores_) > 1
                                           ? " of each data set and split, in round-robin order"
                                           : ""));
    markup += write_curves();
    markup += write_evaluations();
    return wrap_in_tag("section", markup + write_provenance());
  }

 private:
  std::string get_cell_name(const CellScores& cell) const {
    return cell.labels.empty() ? section_.experiment : fmt::to_string(fmt::join(cell.labels, ", "));
  }

  /// Adds `drawing` to Report::figures under a unique file name, and returns it.
  Markup record_figure(const std::string& title, Markup drawing) const {
    if (drawing.code().empty()) return drawing;
    static const std::regex unsafe_characters("^[^A-Za-z0-9]+|[^A-Za-z0-9_.+-]+");
    std::string name = std::regex_replace((section_.experiment + " " + title).substr(0, 200),
                                          unsafe_characters, "_");
    while (!report_.figures.emplace(name + ".svg", drawing.code() + "\n").second)
      name += std::to_string(report_.figures.size());
    return drawing;
  }

  Markup write_unfinished_runs() {
    // Without --include messages, only divergence messages are shown: other messages may contain
    // text from plugins, files or the operating system.
    const char* message_column =
        disclosure_.messages
            ? "message"
            : "(SELECT message FROM stages s WHERE s.run = runs.run AND s.status = 'diverged')";
    const std::string sql = fmt::format(R"(SELECT run, c.id, c.axes, c.labels, seed, status, {}
        FROM runs JOIN cell_rows c USING (cell)
        WHERE status NOT IN ('done', 'queued') AND {} LIMIT 200)",
                                        message_column, kRunInCells);
    const ResultSet runs = database_.execute(sql, {cell_row_ids_});
    if (runs.rows.empty()) return {};
    Table table{{{"run", "cell", "seed", "status", "message"}}};
    for (const auto& row : runs.rows) {
      const auto [run, cell_row_id, axes_json, labels_json, seed, status, message] =
          unpack_row<7>(row);
      const Strings axes = Json::parse(axes_json.get<std::string>());
      Strings labels = Json::parse(labels_json.get<std::string>());
      for (size_t axis = 0; axis < labels.size(); ++axis)
        labels[axis] = redactor_.redact_label(cell_row_id, axes.at(axis), labels[axis]);
      table.result_set.rows.push_back(
          {run, fmt::to_string(fmt::join(labels, ", ")), seed, status, message});
    }
    if (!disclosure_.messages)
      table.notes.emplace_back("Error messages are omitted; --include messages adds them.");
    return wrap_in_tag("h3", "Runs that did not finish") + render_html_table(table);
  }

  Markup write_axis_effect_figures() const {
    Markup figures;
    for (size_t axis = 0; axis < scores_.axes.size(); ++axis)
      figures += make_figure(scores_.axes[axis],
                             record_figure("effect " + scores_.axes[axis],
                                           draw_effect_figure(scores_, axis, protocol_)));
    return make_figure_group("The effect of each axis",
                             "Mean and standard deviation over seeds. A line joins cells that "
                             "differ on this axis alone.",
                             figures);
  }

  Markup write_curves() {
    Strings names;
    std::map<std::string, std::vector<std::vector<CurvePoint>>> curves;
    const std::string sql = fmt::format(R"(
        SELECT name, step, min(value), avg(value), max(value) FROM metrics
        WHERE stage = 'train' AND name != 'lr' AND value IS NOT NULL AND {}
        GROUP BY name, step)",
                                        kRunInCells);
    for (const CellScores* cell : plotted_cells_) {
      for (const auto& row : database_.execute(sql, {Json(cell->row_ids)}).rows)
        curves.try_emplace(row[0], plotted_cells_.size())
            .first->second[names.size()]
            .emplace_back(row[1], row[2], row[3], row[4]);
      names.push_back(get_cell_name(*cell));
    }
    Markup loss_figures, loss_weight_figures;
    for (const auto& [name, curve] : curves)
      (name.starts_with("weight.") ? loss_weight_figures : loss_figures) +=
          make_figure(name, record_figure("curve " + name, draw_curve_figure(names, curve)));
    const std::string note =
        "Lines show the mean over seeds; bands span the minimum to the maximum.";
    return make_figure_group("Training", note, loss_figures) +
           make_figure_group("Learned loss weights", note, loss_weight_figures);
  }

  Markup write_evaluations() {
    Markup confusion_figures, skeleton_figures;
    std::vector<std::pair<std::string, std::future<FigureVariants>>> embeddings;
    for (const CellScores* cell : plotted_cells_) {
      constexpr const char* kSql =
          R"(SELECT s.key, ifnull(n.tested -> 'classes', k.classes), k.counts, r.seed
          FROM run_rows r JOIN run_stages l ON l.run = r.id
          JOIN stage_rows s ON s.id = l.stage AND s.status = 'done'
          LEFT JOIN cell_classes n ON n.cell = r.cell JOIN stage_confusion k ON k.stage = s.id
          WHERE r.cell IN (SELECT value FROM json_each(?)) AND l.name = ?
          ORDER BY r.seed, r.cell)";
      const ResultSet stages = database_.execute(kSql, {Json(cell->row_ids), protocol_});
      if (stages.rows.empty()) continue;
      const auto [first_key, first_classes, first_counts, first_seed] =
          unpack_row<4>(stages.rows[0]);
      const Strings classes = Json::parse(first_classes.get<std::string>());
      ConfusionMatrix confusion;
      for (const auto& row : stages.rows) {
        if (row[1] != first_classes) continue;  // averaged cells may have other classes
        for (const Json& count : Json::parse(row[2].get<std::string>()))
          confusion[count[0]][count[1]] += count[2].get<int64_t>();
      }
      confusion_figures += make_figure(get_cell_name(*cell),
                                       record_figure("confusion " + get_cell_name(*cell),
                                                     draw_confusion_figure(classes, confusion)));

      const StageDirectory stage = results_.get_stage(first_key);
      const fs::path file = stage.get_sample_file();
      if (fs::exists(file)) stage.verify_files();
      const Json sample = Json::from_msgpack(fs::exists(file) ? read_file(file) : "", true, false);
      if (!sample.is_object()) continue;
      const std::string caption =
          fmt::format("{}, seed {}", get_cell_name(*cell), format_value(first_seed));
      embeddings.emplace_back(
          caption, std::async(std::launch::async, draw_feature_embeddings, sample, classes));
      if (disclosure_.skeletons &&
          (skeleton_figures.code().empty() || sample.at("clips").at(0).contains("anchors")))
        skeleton_figures += make_figure(caption, make_skeleton_player(sample, classes));
    }
    Markup feature_figures;
    for (auto& [caption, drawings] : embeddings) {
      Markup choices;
      for (const auto& [choice, drawing] : drawings.get())
        choices +=
            make_element("div", {{"data-choice", choice}},
                         record_figure(fmt::format("features {} {}", choice, caption), drawing));
      feature_figures += make_figure(caption, choices);
    }
    return make_figure_group("Confusion", "Predictions of " + protocol_ + ", over all seeds.",
                             confusion_figures) +
           make_figure_group("Features", "t-SNE of up to 600 clips evaluated by " + protocol_ + ".",
                             feature_figures) +
           make_figure_group("Clips",
                             "Test clips after preprocessing, with the view selector's anchors in "
                             "orange, if any; hollow markers are anchors outside the plotted area.",
                             skeleton_figures);
  }

  /// Returns a collapsed <details> table of each key's values. `pairs` has distinct (key, value)
  /// rows.
  Markup make_details(const char* title, const ResultSet& pairs) {
    std::map<std::string, Strings> values;
    for (const auto& row : pairs.rows) {
      if (row[0] == "host" && !disclosure_.host) continue;
      values[redactor_.redact_value(row[0])].push_back(redactor_.redact_value(row[1]));
    }
    Table table{{{"key", "values"}}};
    for (const auto& [key, strings] : values)
      table.result_set.rows.push_back({key, fmt::to_string(fmt::join(strings, ","))});
    return wrap_in_tag("details", wrap_in_tag("summary", title) + render_html_table(table));
  }

  Markup write_provenance() {
    const std::string select_clause = "SELECT DISTINCT key, ifnull(CAST(value AS TEXT), '') FROM ";
    const Markup settings = make_details(
        "Settings",
        database_.execute(
            select_clause + "cell_params WHERE cell IN (SELECT value FROM json_each(?))",
            {cell_row_ids_}));
    return wrap_in_tag("h3", "Provenance") + settings +
           make_details(
               "Versions, machines, data and plugins",
               database_.execute(fmt::format("{}provenance WHERE {}", select_clause, kRunInCells),
                                 {cell_row_ids_}));
  }

  Database& database_;
  const ResultsDirectory& results_;
  const ReportSection& section_;
  const PrivateDataOptions& disclosure_;
  PathRedactor& redactor_;
  const Scores scores_;
  Report& report_;
  Json cell_row_ids_;
  std::vector<const CellScores*> plotted_cells_;
  /// The protocol that the figures show.
  std::string protocol_;
};

}  // namespace

Report make_report(Database& database, const ResultsDirectory& results,
                   const std::vector<ReportSection>& sections,
                   const PrivateDataOptions& private_data) {
  const auto read_asset = [](const char* name) {
    return Markup::from_trusted(
        read_file(get_install_directory() / "share" / "skelbench" / "report" / name));
  };
  Report report;
  PathRedactor redactor(database, private_data);
  Strings names;
  Markup body;
  for (const ReportSection& section : sections) {
    names.push_back(section.experiment);
    body += SectionWriter(database, results, section, private_data, redactor, report).write();
  }
  const Markup head =
      Markup::from_trusted(
          R"(<meta charset="utf-8"><meta name="viewport" content="width=device-width">)") +
      wrap_in_tag("title", fmt::to_string(fmt::join(names, ", "))) +
      wrap_in_tag("style", read_asset("page.css"));
  body += wrap_in_tag("footer", fmt::format("Made by skelbench {}.", kVersion)) +
          wrap_in_tag("script", read_asset("page.js"));
  report.html =
      "<!doctype html>\n" +
      make_element("html", {{"lang", "en"}}, wrap_in_tag("head", head) + wrap_in_tag("body", body))
          .code() +
      "\n";
  return report;
}

}  // namespace skelbench
