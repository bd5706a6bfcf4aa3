//! What the host and its child processes both need from Linux: private folders, and confinement.

pub mod confine;
pub mod data;
