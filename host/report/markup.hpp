#pragma once

#include <string>
#include <vector>

namespace skelbench {

/// HTML or SVG source. Strings are escaped on conversion to Markup, except by from_trusted().
class Markup {
 public:
  Markup() = default;
  Markup(const std::string& text);
  Markup(const char* text) : Markup(std::string(text)) {}
  static Markup from_trusted(std::string code);

  const std::string& code() const { return code_; }
  Markup& operator+=(const Markup& other) {
    code_ += other.code_;
    return *this;
  }
  friend Markup operator+(Markup first, const Markup& second) { return first += second; }

 private:
  std::string code_;
};

struct Attribute {
  Attribute(const char* name, std::string value) : name(name), value(std::move(value)) {}
  Attribute(const char* name, double number);

  const char* name;
  std::string value;
};

Markup make_element(const char* name, const std::vector<Attribute>& attributes,
                    const Markup& content = {});
inline Markup wrap_in_tag(const char* name, const Markup& content) {
  return make_element(name, {}, content);
}

}  // namespace skelbench
