//! What went wrong, as data. Only the command prints it.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};

/// The result of a step that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is damaged, ill-formed or ill-typed.
    Invalid,
    /// The input may be valid, but needs a feature that ungoto lacks or passes one of its limits.
    Unsupported,
    /// The options contradict each other or the input.
    Usage,
    /// A read or a write failed.
    Io,
    /// A bug in ungoto.
    Internal,
}

/// Where in the input an [`Error`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// A byte offset into binary input.
    Offset(u64),
    /// A stretch of one line of text.
    #[non_exhaustive]
    Text {
        /// The line's number, from 1.
        line: usize,
        /// The first character's column, from 1.
        column: usize,
        /// How many characters to underline.
        width: usize,
        /// The line itself.
        text: String,
    },
}

impl Location {
    /// The place of the bytes `span` of `source`, cut off at the end of their first line.
    pub fn in_text(source: &str, span: std::ops::Range<usize>) -> Self {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = source[start..].find('\n').map_or(source.len(), |at| start + at);
        let end = source.floor_char_boundary(span.end.clamp(start, line_end));
        Location::Text {
            line: source[..start].matches('\n').count() + 1,
            column: source[line_start..start].chars().count() + 1,
            width: source[start..end].chars().count().max(1),
            text: source[line_start..line_end].trim_end_matches('\r').to_owned(),
        }
    }
}

/// A cause, a place, and what to do about it.
///
/// `Display` writes all three over several lines, without a leading `error:`.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
    location: Option<Location>,
    help: Option<String>,
}

impl Error {
    /// An error with no place yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error(Box::new(Details { kind, message: message.into(), file: None, location: None, help: None }))
    }

    /// An error of the kind [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An error of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// An error of the kind [`ErrorKind::Internal`].
    #[doc(hidden)]
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {}", message.into())).with_help(concat!(
            "this is a bug in ungoto ",
            env!("CARGO_PKG_VERSION"),
            "; please report it to its maintainers with this message, the input and the command line. \
             A lower level, such as `-O0`, may avoid it"
        ))
    }

    /// The internal error for a panic with this payload during `activity`.
    #[doc(hidden)]
    pub fn from_panic(activity: &str, payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Self::internal(format!("{activity} failed: {cause}"))
    }

    /// Sets the place.
    pub fn at(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    /// Names the file, unless the error already names one.
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.file.get_or_insert_with(|| file.into());
        self
    }

    /// Says what to do.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file at fault, if known.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The place at fault, if known.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What to do, if there is advice.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

/// Text from the input must not drive the terminal. One character stays one, so that carets line up.
fn printable(character: char) -> char {
    match character {
        '\t' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// How much of a long line is shown on each side of the error's start.
const EXCERPT_REACH: usize = 100;

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.message.chars().map(printable).collect::<String>())?;
        let file = self.file().unwrap_or(Path::new("<input>")).display();
        let mut gutter = String::from(" ");
        match &self.0.location {
            Some(Location::Offset(offset)) => write!(out, "\n --> {file}, offset {offset:#x}")?,
            Some(Location::Text { line, column, width, text }) => {
                gutter = " ".repeat(line.to_string().len());
                let skipped = (column - 1).saturating_sub(EXCERPT_REACH);
                let excerpt: String =
                    text.chars().skip(skipped).take(2 * EXCERPT_REACH).map(printable).collect();
                let carets = " ".repeat(column - 1 - skipped) + &"^".repeat(EXCERPT_REACH.min(*width));
                write!(out, "\n{gutter}--> {file}:{line}:{column}\n{gutter} |")?;
                write!(out, "\n{line} | {excerpt}\n{gutter} | {carets}")?;
            }
            None if self.0.file.is_some() => write!(out, "\n --> {file}")?,
            None => {}
        }
        self.help().map_or(Ok(()), |help| write!(out, "\n{gutter} = help: {help}"))
    }
}

impl std::error::Error for Error {}
