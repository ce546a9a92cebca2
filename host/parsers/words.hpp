// Tokenizes and normalizes the names in headers, manifests and layout files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skelbench {

/// Splits at punctuation, camel case and digits, and converts ASCII letters to lower case:
/// "RShoulder_x" gives r, shoulder, x, and "x07" gives x, 7.
std::vector<std::string> split_words(std::string_view name);

bool is_digits(std::string_view text);

/// Returns `text` in Unicode NFC. Invalid UTF-8 is returned unchanged.
std::string normalize_unicode(std::string_view text);

/// Returns the same key for strings that differ only in letter case, character width or Unicode
/// normalization form.
std::string fold_case(std::string_view text);

}  // namespace skelbench
