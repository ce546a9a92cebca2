#include "report/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace skelbench {
namespace {

std::string format_points(const Points& points) {
  std::string text;
  for (const auto& [x, y] : points) text += fmt::format("{:.1f},{:.1f} ", x, y);
  return text;
}

}  // namespace

std::string get_palette_color(size_t index) {
  constexpr std::array kPalette{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
                                "#56b4e9", "#000000", "#882255", "#999933", "#888888"};
  return index < kPalette.size()
             ? kPalette.at(index)
             : fmt::format("hsl({},65%,{}%)", index * 137 % 360, 35 + index % 3 * 12);
}

std::string truncate_text(const std::string& text, size_t max_length) {
  size_t length = 0;
  const auto end = std::ranges::find_if(
      text, [&](char byte) { return (byte & 0xC0) != 0x80 && ++length > max_length; });
  return std::string(text.begin(), end) + (end == text.end() ? "" : "…");
}

Markup draw_text(Point position, const std::string& text, const char* anchor,
                 std::vector<Attribute> attributes) {
  attributes.insert(
      attributes.end(),
      {{"x", position[0]}, {"y", position[1]}, {"text-anchor", anchor}, {"dy", "0.35em"}});
  return make_element("text", attributes, text);
}

Markup draw_polyline(const Points& points, const std::string& stroke, double width,
                     double opacity) {
  return make_element("polyline", {{"points", format_points(points)},
                                   {"fill", "none"},
                                   {"stroke", stroke},
                                   {"stroke-width", width},
                                   {"opacity", opacity}});
}

Markup draw_polygon(const Points& points, const std::string& fill) {
  return make_element("polygon",
                      {{"points", format_points(points)}, {"fill", fill}, {"opacity", 0.18}});
}

Markup draw_circle(Point position, double radius, const std::string& fill,
                   const std::string& tooltip) {
  return make_element("circle",
                      {{"cx", position[0]}, {"cy", position[1]}, {"r", radius}, {"fill", fill}},
                      tooltip.empty() ? Markup() : wrap_in_tag("title", tooltip));
}

Markup draw_legend(Point top_left, const std::vector<std::string>& names, size_t max_length) {
  Markup markup;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const double y = std::exchange(top_left[1], top_left[1] + 15);
    markup += draw_circle({top_left[0], y}, 4, get_palette_color(i), names[i]) +
              draw_text({top_left[0] + 9, y}, truncate_text(names[i], max_length));
  }
  return markup;
}

Markup make_svg(double width, double height, const Markup& content) {
  return make_element("svg",
                      {{"xmlns", "http://www.w3.org/2000/svg"},
                       {"viewBox", fmt::format("0 0 {} {}", width, height)},
                       {"width", width},
                       {"height", height},
                       {"font-family", "sans-serif"},
                       {"font-size", 11}},
                      content);
}

LinearScale::LinearScale(const std::vector<double>& values, double from, double to)
    : from_(from), to_(to) {
  auto [low, high] = std::ranges::minmax(values);
  if (high - low <= 1e-6 * std::abs(high)) {
    const double margin = std::max(1.0, std::abs(high) / 10);
    low -= margin;
    high += margin;
  }
  const double raw_step = (high - low) / 6,
               power_of_ten = std::pow(10, std::floor(std::log10(raw_step)));
  tick_step_ = power_of_ten * (raw_step > 5 * power_of_ten   ? 10
                               : raw_step > 2 * power_of_ten ? 5
                                                             : 2);
  low_ = std::floor(low / tick_step_) * tick_step_;
  high_ = std::ceil(high / tick_step_) * tick_step_;
}

Markup LinearScale::draw_gridlines(bool horizontal, double start, double end) const {
  Markup markup;
  for (long tick = std::lround(low_ / tick_step_); tick <= std::lround(high_ / tick_step_);
       ++tick) {
    const double value = static_cast<double>(tick) * tick_step_, coordinate = (*this)(value);
    const std::string text = fmt::format("{:.6g}", value);
    markup += horizontal ? draw_polyline({{start, coordinate}, {end, coordinate}}, "#e2e2e2") +
                               draw_text({start - 5, coordinate}, text, "end")
                         : draw_polyline({{coordinate, start}, {coordinate, end}}, "#e2e2e2") +
                               draw_text({coordinate, end + 10}, text, "middle");
  }
  return markup;
}

}  // namespace skelbench
