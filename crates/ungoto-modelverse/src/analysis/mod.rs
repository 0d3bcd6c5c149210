//! Facts about a whole program.

mod classes;
pub(crate) mod flows;
pub(crate) mod inference;
mod kinds;
mod reach;

pub(crate) use self::reach::Reach;
