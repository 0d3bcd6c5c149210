//! Puts the page's files and the data together.

use serde_json::json;

use crate::costs::Costs;
use crate::record::Entry;

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 12] = [
    include_str!("dom.js"),
    include_str!("story.js"),
    include_str!("column.js"),
    include_str!("graph.js"),
    include_str!("viewport.js"),
    include_str!("functions.js"),
    include_str!("costs.js"),
    include_str!("notes.js"),
    include_str!("layout.js"),
    include_str!("address.js"),
    include_str!("keys.js"),
    include_str!("main.js"),
];

/// Names from the input are only in JSON, which the scripts read as text.
pub(crate) fn write(title: &str, costs: &Costs, entries: &[Entry]) -> String {
    let index = json!({ "title": title, "costs": costs, "functions": entries });
    let mut page = String::new();
    for line in TEMPLATE.split_inclusive('\n') {
        match line.trim() {
            "{{style}}" => page.push_str(STYLE),
            "{{scripts}}" => page.extend(SCRIPTS),
            // Without `<`, nothing can end the element.
            "{{index}}" => page.push_str(&index.to_string().replace('<', "\\u003c")),
            "{{stories}}" => page.extend(entries.iter().flat_map(|entry| [&entry.packed, "\n"])),
            _ => page.push_str(line),
        }
    }
    page
}
