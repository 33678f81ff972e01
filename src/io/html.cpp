#include "io/html.h"

#include <libxml/HTMLparser.h>

#include <memory>
#include <mutex>

#include "io/text_file.h"

namespace gpuwheel {
namespace {

std::string_view xml_text(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// `pairs` holds each attribute's name and value, and then a null.
void add_html_link(void* result, const xmlChar* element, const xmlChar** pairs) {
  const std::string_view tag = xml_text(element);
  if (tag != "a" && tag != "base") return;
  HtmlAttributes attributes;
  for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2)
    attributes.emplace(xml_text(pairs[0]), trim(xml_text(pairs[1])));
  if (!attributes.contains("href")) return;
  HtmlLinks& links = *static_cast<HtmlLinks*>(result);
  if (tag == "a")
    links.anchors.push_back(std::move(attributes));
  else if (links.base.empty())
    links.base = attributes["href"];
}

}  // namespace

HtmlLinks read_html_links(std::string_view page) {
  const std::string text = decode_text(page);
  // The Windows build of libxml2 has no locks of its own.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::unique_ptr<htmlParserCtxt, decltype(&htmlFreeParserCtxt)> parser(htmlNewParserCtxt(),
                                                                              htmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  HtmlLinks links;
  // With no other callback the parser builds no tree, which would be many times as large as the page.
  *parser->sax = {};
  parser->sax->startElement = add_html_link;
  parser->userData = &links;
  htmlCtxtReadMemory(parser.get(), text.data(), static_cast<int>(text.size()), nullptr, "UTF-8",
                     HTML_PARSE_IGNORE_ENC | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET);
  return links;
}

}  // namespace gpuwheel
