//! Turns the parsers' errors into ours.

use ungoto_ir::{Error, Location};
use wasmparser::BinaryReader;

/// The names of the sections, by their numbers.
pub const SECTIONS: [&str; 14] = [
    "custom",
    "type",
    "import",
    "function",
    "table",
    "memory",
    "global",
    "export",
    "start",
    "element",
    "code",
    "data",
    "data count",
    "tag",
];

const TRUNCATED: &str = "the file may be truncated; build or download it again";

/// How the parser words what is larger than it allows.
const SIGNS_OF_A_LIMIT: [&str; 5] =
    ["limit of", "size is out of bounds", "size out of bounds", "too many locals", "hierarchy too deep"];

pub fn from_binary(error: wasmparser::Error) -> Error {
    let place = Location::Offset(error.offset());
    if error.missing_wasm_feature().is_some() || error.message().contains("not enabled") {
        let message = format!("the module needs a feature beyond WebAssembly 3.0: {}", error.message());
        return Error::unsupported(message).at(place).with_help("build it again without that feature");
    }
    if SIGNS_OF_A_LIMIT.iter().any(|sign| error.message().contains(sign)) {
        let help = "the module is damaged, or past a limit that ungoto shares with WebAssembly's engines";
        return Error::invalid(error.message()).at(place).with_help(help);
    }
    let help = match error.message().contains("unexpected end") {
        true => TRUNCATED,
        false => "the module is not valid WebAssembly; check the tool that made it, or build it again",
    };
    // Of a component, the parser gives a line for each level at which it is wrong.
    Error::invalid(error.message().replace('\n', ": ")).at(place).with_help(help)
}

pub(crate) fn from_text(error: &wast::Error, text: &str) -> Error {
    let start = error.span().offset().min(text.len());
    let token =
        text.get(start..).unwrap_or("").find(|next: char| next.is_whitespace() || next == ')').unwrap_or(0);
    Error::invalid(error.message())
        .at(Location::in_text(text, start..start + token))
        .with_help("the input is read as WebAssembly text")
}

/// Checks the header and the sections' sizes, to say more of a truncated file than the parser does.
pub(crate) fn check_framing(bytes: &[u8]) -> Result<(), Error> {
    if bytes.get(6..8) == Some(&[1, 0]) {
        let error = Error::unsupported("the input is a component, not a core module").at(Location::Offset(4));
        return Err(error
            .with_help("`compile` and `run` take it; or build for wasm32-wasip1 or wasm32-unknown-unknown"));
    }

    // The parser has the words for any other header.
    let [_, _, _, _, 1, 0, 0, 0, sections @ ..] = bytes else { return Ok(()) };
    let mut reader = BinaryReader::new(sections, 8);
    while !reader.eof() {
        let start = reader.original_position();
        let (Ok(id), Ok(size)) = (reader.read_u8(), reader.read_var_u32()) else { break };
        let Some(name) = SECTIONS.get(usize::from(id)) else { break };
        let remaining = reader.bytes_remaining();
        if reader.read_bytes(size as usize).is_err() {
            let message =
                format!("the {name} section is cut short: it declares {size} bytes, and {remaining} remain");
            return Err(Error::invalid(message).at(Location::Offset(start)).with_help(TRUNCATED));
        }
    }
    Ok(())
}
