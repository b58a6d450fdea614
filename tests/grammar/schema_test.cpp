#include <gmock/gmock.h>

#include "grammar/constraints.h"

namespace lanewise::grammar {
namespace {

using Schemas = Constraints;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

struct SchemaCase {
  std::string schema;
  std::vector<std::string> accepted;
  std::vector<std::string> rejected;
};

std::vector<SchemaCase> scalar_cases() {
  return {
      {R"({"type":"string","maxLength":2})", {R"("éé")"}, {R"("abc")", "\"\t\"", "\"\x01\""}},
      {R"({"type":"string","maxLength":5000})",
       {'"' + repeated("a", 5000) + '"'},
       {'"' + repeated("a", 5001) + '"'}},
      {R"({"type":"string","minLength":1})", {R"("\n\"")"}, {R"("")", R"("\")"}},
      {R"({"pattern":"^[a-z][a-z0-9]*$","minLength":2,"maxLength":3})",
       {R"("a1")", R"("abc")"},
       {R"("a")", R"("abcd")", R"("1a")"}},
      {R"({"pattern":"^é.$"})", {R"("éa")"}, {R"("é"")", R"("é\")", "\"é\t\""}},
      {R"({"pattern":"^a\\\\\"\\n$"})", {R"("a\\\"\n")"}, {"\"a\\\"\n\""}},
      {R"({"pattern":"^https://"})", {R"("https://a.b")"}, {R"("http://a.b")"}},
      {R"({"type":"string","format":"date"})",
       {R"("2024-02-29")"},
       {R"("2023-02-29")", R"("2024-04-31")"}},
      {R"({"type":"string","format":"uri","minLength":1,"maxLength":2083})",
       {R"("https://example.com/a?b=c")"},
       {R"("no address")"}},
      {R"({"type":"string","format":"password"})", {R"("any")"}, {"1"}},
      {R"({"type":"integer","minimum":0.5,"exclusiveMaximum":3})", {"1", "2"}, {"0", "3", "1.5"}},
      {R"({"type":"integer","minimum":0,"exclusiveMinimum":true})", {"1"}, {"0"}},
      {R"({"type":"integer","multipleOf":7})", {"-14", "7000"}, {"15"}},
      {R"({"type":"number","exclusiveMinimum":0,"maximum":1e308})", {"0.5"}, {"0", "1e999"}},
      {R"({"type":"string","enum":["a","bb",1],"maxLength":1})", {R"("a")"}, {R"("bb")", "1"}},
      {R"({"type":["string","null"],"title":"T","default":null})", {"null", R"("")"}, {"0"}},
  };
}

std::vector<SchemaCase> structured_cases() {
  return {
      {R"({"type":"object"})", {"{}", R"({"a": [1, {"b": null}]})"}, {"[]", "{} "}},
      {R"({"type":"object","description":"d","minProperties":1})", {R"({"a":1})"}, {"{}"}},
      {R"({"type":"array","minItems":2,"maxItems":3})", {"[1,{}]"}, {"[1]", "[1,2,3,4]"}},
      {R"({"items":[{"const":1},{"type":"null"}],"additionalItems":false,"minItems":2})",
       {"[1,null]"},
       {"[1,null,1]", "[null,1]"}},
      {R"({"properties":{"a":{"$ref":"#/$defs/a%20b"}},"required":["a","z"],
           "$defs":{"a b":{"enum":["x"]}}})",
       {R"({"a":"x","z":0})"},
       {R"({"a":"y","z":0})", R"({"a":"x"})"}},
      {R"({"properties":{"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}},"required":["next"]})",
       {R"({"next":{"next":null}})"},
       {R"({"next":{}})"}},
      {R"({"$ref":"#/$defs/n","maximum":3,"$defs":{"n":{"type":"integer","minimum":2}}})",
       {"2", "3"},
       {"1", "4"}},
      {R"({"allOf":[{"properties":{"a":{"type":"integer"}},"required":["a"]},
                    {"properties":{"a":{"minimum":5},"b":{"type":"null"}},"required":["b"]}]})",
       {R"({"a":5,"b":null})"},
       {R"({"a":4,"b":null})", R"({"a":5})"}},
      {R"({"type":"object","properties":{"a":{"const":1},"b":{"const":2}},
           "anyOf":[{"required":["a"]},{"required":["b"]}]})",
       {R"({"a":1})", R"({"b":2})"},
       {"{}", R"({"a":2})"}},
      {R"({"oneOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/b"}],"discriminator":{"propertyName":"k"},
           "$defs":{"a":{"properties":{"k":{"const":"a"}},"required":["k"]},
                    "b":{"properties":{"k":{"const":"b"},"n":{"not":{}}},"required":["k"]}}})",
       {R"({"k":"a"})", R"({"k":"b"})"},
       {R"({"k":"c"})", R"({"k":"b","n":1})"}},
      {R"({"propertyNames":{"enum":["a","b"]},"additionalProperties":{"type":"integer"}})",
       {R"({"b":1,"a":2})"},
       {R"({"c":1})", R"({"a":null})"}},
      {R"({"patternProperties":{"^x\\d$":{"type":"null"}}})", {R"({"x1":null})"}, {R"({"x1":1})"}},
      {R"({"properties":{"a":{"type":"integer"}},"additionalProperties":true})",
       {R"({"a":1,"b":null})"},
       {R"({"a":1,"a":null})", R"({"a":1,"\u0061":null})"}},
      {R"({"type":"array"})", {"[" + repeated(" ", 12) + "]"}, {"[" + repeated(" ", 13) + "]"}},
  };
}

TEST_F(Schemas, AreEnforcedWhereXgrammarAloneIsLax) {
  for (const auto& cases : {scalar_cases(), structured_cases()}) {
    for (const auto& [schema, accepted, rejected] : cases) {
      SCOPED_TRACE(schema);
      for (const std::string& text : accepted)
        EXPECT_TRUE(matches({.json_schema = schema}, text)) << text;
      for (const std::string& text : rejected)
        EXPECT_FALSE(matches({.json_schema = schema}, text)) << text;
    }
  }
}

/// Each is the schema of a property "a", with a part of the message for it.
const std::vector<std::pair<std::string, std::string>>& unenforceable() {
  static const std::vector<std::pair<std::string, std::string>> all{
      {R"({"type":"array","uniqueItems":true})", "'uniqueItems' at #/properties/a"},
      {R"({"not":{"type":"null"}})", "'not' at #/properties/a"},
      {R"({"items":{"if":true}})", "'if' at #/properties/a/items"},
      {R"({"type":"number","multipleOf":0.01})", "'multipleOf' at #/properties/a"},
      {R"({"oneOf":[{"type":"integer"},{"type":"number"}]})", "'oneOf' at #/properties/a"},
      {R"({"pattern":"^(?=a).+$"})",
       "'pattern' at #/properties/a cannot be enforced: it has a look"},
      {R"({"pattern":"^(ab)+$","maxLength":5})", "'maxLength' at #/properties/a"},
      {R"({"minProperties":2})", "'minProperties' at #/properties/a"},
      {R"({"$ref":"other.json"})", "'$ref' at #/properties/a"},
      {R"({"$ref":"#/properties/a"})", "nested more than 128 deep"},
      {R"({"type":"text"})", "'type' at #/properties/a"},
      {R"({"minLength":"1"})", "'minLength' at #/properties/a"},
      {R"({"type":"integer","minimum":2,"maximum":1})", "no value matches"},
  };
  return all;
}

std::string with_property(std::string_view schema) {
  return fmt::format(R"({{"properties":{{"a":{}}},"required":["a"]}})", schema);
}

TEST_F(Schemas, AreRefusedByKeywordAndPath) {
  for (const auto& [schema, message] : unenforceable()) {
    EXPECT_THAT(refusal_of({.json_schema = with_property(schema)}),
                AllOf(StartsWith("'json_schema'"), HasSubstr(message)));
  }
}

TEST_F(Schemas, OfToolsAreRefusedOnlyIfStrict) {
  for (const auto& [schema, message] : unenforceable()) {
    for (const bool is_strict : {false, true}) {
      const std::string tools = fmt::format(R"([{{"name":"f","strict":{},"parameters":{}}}])",
                                            is_strict, with_property(schema));
      const std::string refusal =
          refusal_of({.tool_choice = {.name = "f"}, .tools = tools, .is_chat = true});
      if (is_strict) {
        EXPECT_THAT(refusal, AllOf(StartsWith("'tools' has 'f'"), HasSubstr(message)));
      } else {
        EXPECT_EQ(refusal, "no refusal");
      }
    }
  }
}

TEST_F(Schemas, PastALimitAreRefused) {
  std::string doubling = R"({"$ref":"#/$defs/0","$defs":{"40":{})";
  for (int i = 0; i < 40; ++i) {
    doubling += fmt::format(
        R"(,"{0}":{{"allOf":[{{"$ref":"#/$defs/{1}"}},{{"$ref":"#/$defs/{1}"}}]}})", i, i + 1);
  }
  for (const auto& [schema, message] : std::vector<std::pair<std::string, std::string>>{
           {repeated("[", 100'000), "nested more than 128"},
           {repeated(" ", 1 << 20) + "{}", "at most 1048576"},
           {"{" + repeated(R"("a":1,)", 20'001) + "}", "20000 keys"},
           {doubling + "}}", "too large"},
           {"{", "not valid JSON"},
           {"3", "not an object"}})
    EXPECT_THAT(refusal_of({.json_schema = schema}), HasSubstr(message));
}

}  // namespace
}  // namespace lanewise::grammar
