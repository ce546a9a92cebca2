#include "../fuzz/parsers.hpp"

#include <rapidcheck.h>

#include <boost/algorithm/string/replace.hpp>

#include "data_fixture.hpp"
#include "parsers/csv.hpp"

namespace skelbench {
namespace {

size_t draw_index(size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, limit));
}

std::vector<std::pair<std::string, std::string>> make_sample_inputs() {
  return {{"ntu", format_ntu_file(SyntheticClip(0))},
          {"pku", fmt::format("{0}\n{0}\n", fmt::join(Values(150, 1.5), " "))},
          {"pku", "5,3,9,1\n51,20,12,2\n"},
          {"npy", read_file(get_fixture_path("manifest/S001C002P001R001A001.npy"))},
          {"pickle", read_file(get_fixture_path("npy/val_label2.pkl"))},
          {"pickle", read_file(get_fixture_path("npy/val_label5.pkl"))},
          {"pickle", read_file(get_fixture_path("bare_list.pkl"))},
          {"checkpoint", read_file(get_fixture_path("checkpoints/stream.pth"))},
          {"csv", read_file(get_fixture_path("manifest/manifest.csv"))},
          {"csv", "frame;a.x;a.y;b.x;b.y\n0;1,5;2;3;4\n1;;3;4;5\n"},
          {"csv", "frame,id,label,b_y,b_x,a_x,a_y\n0,2,a,\"1,200.5\",2,3,4\n0,1,a,5,6,7,8\n"},
          {"csv", "path,label,start,end,notes\na.csv,café,2,5.0,x\nb.csv,NA,,,\n"}};
}

TEST(Parsers, PropertyMutatedInputIsParsedOrRejected) {
  for (const auto& [parser, sample] : make_sample_inputs()) {
    ASSERT_TRUE(kParsers.at(parser)(sample)) << parser;
    EXPECT_TRUE(rc::check(parser, [&] {
      std::string bytes = sample;
      for (size_t edit = draw_index(4); edit < 4; ++edit) {
        bytes.replace(draw_index(std::min<size_t>(bytes.size(), 400) + 1), draw_index(3),
                      draw_index(3), static_cast<char>(draw_index(256)));
      }
      kParsers.at(parser)(bytes);
    }));
  }
}

TEST(Parsers, PropertyTruncatedFileIsRejected) {
  for (const auto& [parser, sample] : make_sample_inputs()) {
    if (parser == "csv" || parser == "pku") continue;  // these formats have no length field
    constexpr size_t kUnparsedByteCount = 50;          // trailing fields of an NTU file
    EXPECT_TRUE(rc::check(parser, [&] {
      RC_ASSERT_FALSE(kParsers.at(parser)(sample.substr(
          0, draw_index(sample.size() - (parser == "ntu" ? kUnparsedByteCount : 0)))));
    }));
  }
}

TEST(Parsers, PropertyNumbersRoundTripExactly) {
  EXPECT_TRUE(rc::check([] {
    SyntheticClip clip(1);
    for (float& value : clip.values)
      value = std::ldexp(static_cast<float>(draw_index(1 << 24)) - (1 << 23),
                         -static_cast<int>(draw_index(40)));
    RC_ASSERT(parse_ntu_text(format_ntu_file(clip)).values == clip.values);
    const std::span<const float> first = std::span(clip.values).first(150),
                                 second = std::span(clip.values).last(150);
    RC_ASSERT(parse_pku_recording(fmt::format("{}\r\n{}", fmt::join(first, " "),
                                              fmt::join(second, " "))) == clip.values);
    RC_ASSERT(
        parse_frame_csv(fmt::format("{}\n{}\n", fmt::join(first, ","), fmt::join(second, ",")))
            .values == clip.values);
  }));
}

TEST(Parsers, PropertyQuotedFieldsRoundTripWithAnySeparatorAndLineEnding) {
  const Strings fragments{"a", "é", ",", ";", "\t", "\"", "\n", " "};
  EXPECT_TRUE(rc::check([&] {
    const std::string separator(1, ",;\t"[draw_index(3)]),
        line_end = Strings{"\n", "\r\n", "\r"}[draw_index(3)];
    std::vector<Strings> rows(1 + draw_index(4), Strings(2 + draw_index(3)));
    std::string text;
    for (Strings& row : rows) {
      for (std::string& field : row) {
        for (size_t fragment = draw_index(5); fragment < 4; ++fragment)
          field += *rc::gen::elementOf(fragments);
        field = fmt::format("<{}>", field);
        text += fmt::format("\"{}\"{}", boost::replace_all_copy(field, "\"", "\"\""),
                            &field == &row.back() ? line_end : separator);
      }
    }
    RC_ASSERT(std::ranges::equal(parse_csv(text), rows, {}, &CsvRow::fields));
  }));
}

TEST(Parsers, LineReaderSplitsOnCrLfAndCrlf) {
  std::vector<std::pair<int64_t, std::string_view>> actual;
  for (LineReader lines("a\rb\r\nc\n\r\nd\r\re\r"); const auto line = lines.next();)
    actual.emplace_back(lines.line_number(), *line);
  EXPECT_EQ(actual, (decltype(actual){{1, "a"}, {2, "b"}, {3, "c"}, {5, "d"}, {7, "e"}}));
}

}  // namespace
}  // namespace skelbench
