//! The built binary, against real servers. `make test` starts them and builds the guests.

mod bad_input;
mod commands;
mod connector;
mod dead_letters;
mod embedded;
mod exactly_once;
mod faults;
mod fencing;
mod file;
mod fuzz;
mod kafka;
mod languages;
mod memgraph;
mod memgraph_streams;
mod mgp;
mod planner;
mod policy;
mod projects;
mod pulsar;
mod same_as_neo4j;
mod sandbox;
mod scripts;
mod secured;
mod service;
mod support;
mod tenants;
