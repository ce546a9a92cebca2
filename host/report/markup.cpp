#include "report/markup.hpp"

#include <fmt/format.h>

#include <cmath>

namespace skelbench {

Markup::Markup(const std::string& text) {
  for (const char character : text) {
    if (std::string_view("<>&\"'").contains(character)) {
      code_ += fmt::format("&#{};", int{character});
    } else {
      code_ += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    }
  }
}

Markup Markup::from_trusted(std::string code) {
  Markup markup;
  markup.code_ = std::move(code);
  return markup;
}

Attribute::Attribute(const char* name, double number)
    : name(name), value(fmt::to_string(std::round(number * 100) / 100)) {}

Markup make_element(const char* name, const std::vector<Attribute>& attributes,
                    const Markup& content) {
  std::string code = fmt::format("<{}", name);
  for (const Attribute& attribute : attributes)
    code += fmt::format(" {}=\"{}\"", attribute.name, Markup(attribute.value).code());
  return Markup::from_trusted(fmt::format("{}>{}</{}>", code, content.code(), name));
}

}  // namespace skelbench
