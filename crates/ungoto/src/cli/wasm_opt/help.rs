//! The tables of flags, as `--help` and as a page of the manual.

use super::flags::{FEATURES, Kind, TABLE, Takes};
use super::pass_args::KEYS;

struct Section {
    title: &'static str,
    introduction: String,
    /// The spellings of some flags, and what they do.
    rows: Vec<(Vec<String>, &'static str)>,
}

fn section(kind: Kind, title: &'static str, introduction: &str) -> Section {
    let rows = TABLE.iter().filter(|row| row.kind == kind).map(|row| {
        let spelled = |name| match row.takes {
            Takes::Nothing => String::from(name),
            Takes::Value(value) => format!("{name} {value}"),
            Takes::Optional(value) => format!("{name}[={value}]"),
        };
        (row.names.split_whitespace().map(spelled).collect(), row.meaning)
    });
    Section { title, introduction: introduction.into(), rows: rows.collect() }
}

fn sections() -> Vec<Section> {
    let features: Vec<String> = FEATURES.split_whitespace().map(|feature| format!("`{feature}`")).collect();
    let features = format!(
        "The output keeps within these. Sign extension, saturating conversion, `memory.copy` and `memory.fill` are \
         lowered if they are forbidden; needing any other forbidden feature is an error. `FEATURE` is one of {}.",
        features.join(", ")
    );
    let keys = KEYS.iter().map(|key| {
        let spelled =
            |name| if key.value.is_empty() { String::from(name) } else { format!("{name}@{}", key.value) };
        (key.names.split_whitespace().map(spelled).collect(), key.meaning)
    });
    let lists = "A `LIST` has names that commas or line ends divide, or is `@FILE`. In a name, `*` stands for any text.";
    vec![
        section(
            Kind::General,
            "Files and levels",
            "Flags may come on either side of the input, and in any order.",
        ),
        section(
            Kind::Permission,
            "Permissions",
            "Each promises something about the program, which is used where it pays.",
        ),
        section(
            Kind::Optimizing,
            "Passes that only optimize",
            "ungoto has passes of its own, so it runs the nearest level.",
        ),
        section(Kind::Feature, "Features", &features),
        section(Kind::Built, "Flags that change the module or print", "These do their work at any level."),
        Section { title: "Keys of --pass-arg", introduction: lists.into(), rows: keys.collect() },
        section(
            Kind::Refused,
            "Not built",
            "These are errors, with status 2, as is any flag that is not listed.",
        ),
    ]
}

/// Lines of at most 100 columns, where the words allow.
fn wrapped<'a>(words: impl Iterator<Item = &'a str>, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < 100) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

pub(super) fn text() -> String {
    let mut text = String::from("Usage: wasm-opt [OPTIONS] IN -o OUT\n");
    for Section { title, introduction, rows } in sections() {
        text += &format!("\n{title}:\n{}\n", wrapped(introduction.split(' '), ""));
        for (names, meaning) in rows {
            text += &wrapped(names.iter().map(String::as_str), "  ");
            text += &wrapped(meaning.split(' '), "        ");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown() -> String {
        let mut page = String::from(
            "# The flags of wasm-opt\n\nThis is what ungoto does for each flag [when it stands in for wasm-opt](wasm-opt.md).\n\
             `wasm-opt --help` prints the same list.\n",
        );
        for Section { title, introduction, rows } in sections() {
            page += &format!(
                "\n## {title}\n\n{}\n| Flag | What ungoto does |\n|---|---|\n",
                wrapped(introduction.split(' '), "")
            );
            for (names, meaning) in rows {
                page += &format!("| `{}` | {meaning} |\n", names.join("`, `"));
            }
        }
        page
    }

    #[test]
    fn the_manual_has_the_table() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/wasm-opt-flags.md");
        if std::env::var_os("UPDATE_EXPECT").is_some() {
            std::fs::write(path, markdown()).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap().lines().eq(markdown().lines()),
            "run again with UPDATE_EXPECT=1"
        );
    }

    #[test]
    fn no_flag_is_listed_twice() {
        let mut names: Vec<&str> = TABLE.iter().flat_map(|row| row.names.split_whitespace()).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
