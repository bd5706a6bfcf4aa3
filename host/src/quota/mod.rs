//! How much of the CPU and of the message rate a stream may use.

pub mod allowance;
pub mod throttle;
