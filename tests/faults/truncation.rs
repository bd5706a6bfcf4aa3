//! A Kafka log that loses its end, and then grows past the checkpoint again.

use super::brokers::servers;
use crate::support::kafka::Topic;
use crate::support::*;

const BROKER: &str = "demo:19192";

#[test]
#[ignore = "restarts servers: make faults"]
fn a_truncated_log_stops_the_stream_and_a_new_leader_epoch_does_not() {
    servers("start", BROKER);
    let _stop = scopeguard::guard((), |()| servers("stop", BROKER));
    let world = World::embedded();
    let topic = Topic::on("127.0.0.1:19192", 1, 1);
    let run = || world.run(&topic.url, &wasm("messages"), &[]);
    let segment = in_project(&format!("target/servers/demo/data/{}-0/{:020}.log", topic.name, 0));
    let restart = |length: Option<u64>| {
        servers("stop", BROKER);
        let file = std::fs::File::options().write(true).open(&segment).unwrap();
        length.inspect(|length| file.set_len(*length).unwrap());
        servers("resume", BROKER);
        topic.await_leaders();
    };
    topic.send(0, 0..10);
    run().succeeds();
    let length = std::fs::metadata(&segment).unwrap().len();
    restart(None);
    topic.send(0, 10..20);
    run().succeeds();

    restart(Some(length));
    topic.send(0, 100..115);
    run().fails(&["offset 20: the broker has truncated its log"]);
    assert_eq!(world.count(), 20);
}
