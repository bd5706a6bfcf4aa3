//! Text for people: an error's next step, and untrusted text made safe to print.

pub mod advice;
pub mod printable;
