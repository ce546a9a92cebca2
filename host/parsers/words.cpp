#include "parsers/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace skelbench {
namespace {

enum class CharacterClass { kPunctuation, kDigit, kUpper, kLower };

/// Returns the class of `character`. Each byte of a non-ASCII character counts as kLower.
CharacterClass classify_character(unsigned char character) {
  if (character >= '0' && character <= '9') return CharacterClass::kDigit;
  if (character >= 'A' && character <= 'Z') return CharacterClass::kUpper;
  return (character >= 'a' && character <= 'z') || character > 127 ? CharacterClass::kLower
                                                                   : CharacterClass::kPunctuation;
}

std::string map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* buffer = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &buffer, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(buffer, std::free);
  return size < 0 ? std::string(text) : std::string(buffer, buffer + size);
}

}  // namespace

std::vector<std::string> split_words(std::string_view name) {
  using enum CharacterClass;
  std::vector<std::string> words;
  CharacterClass previous = kPunctuation;
  for (size_t i = 0; i < name.size(); ++i) {
    const CharacterClass current = classify_character(name[i]);
    if (current != kPunctuation) {
      const bool precedes_lower = i + 1 < name.size() && classify_character(name[i + 1]) == kLower;
      if (previous == kPunctuation || (previous == kDigit) != (current == kDigit) ||
          (current == kUpper && (previous == kLower || precedes_lower)))
        words.emplace_back();
      if (words.back() == "0") words.back().clear();
      words.back() += static_cast<char>(current == kUpper ? name[i] - 'A' + 'a' : name[i]);
    }
    previous = current;
  }
  return words;
}

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char character) {
    return classify_character(character) == CharacterClass::kDigit;
  });
}

std::string normalize_unicode(std::string_view text) {
  return map_unicode(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string fold_case(std::string_view text) {
  return map_unicode(text,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
}

}  // namespace skelbench
