//! The built binary, against real servers. `make test` starts them and builds the guests.

mod bad_input;
mod commands;
mod embedded;
mod exactly_once;
mod file;
mod kafka;
mod memgraph;
mod memgraph_streams;
mod planner;
mod policy;
mod pulsar;
mod same_as_neo4j;
mod sandbox;
mod service;
mod support;
