//! `backup` and `restore`.

use crate::support::kafka::Topic;
use crate::support::service::Service;
use crate::support::*;

#[test]
fn a_backup_made_under_load_comes_back_with_each_message_once() {
    const COUNT: u64 = 6000;
    let service = Service::new();
    let topic = Topic::with(0..COUNT);
    service.sluicebox(&["tenant", "create", "acme"]).succeeds();
    service.sluicebox(&["query", "--tenant", "acme", "CREATE (:Theirs)"]).succeeds();
    let stream = ["--from", &topic.url, "--transform=messages.messages", "--start=beginning"];
    let slowly = ["--max-rate=100", "--batch-size=2", "--group", &topic.group];
    service.sluicebox(&[&["stream", "create", "s"], &stream[..], &slowly].concat()).succeeds();
    service.sluicebox(&["stream", "start", "s"]).succeeds();
    wait_until("it is writing", || service.count() > 0);

    let backup = service.path("backup");
    let restored = World::embedded();
    service.sluicebox(&["backup", &backup]).succeeds();
    service.sluicebox(&["stream", "alter", "s", "--max-rate=0", "--batch-size=1000"]).succeeds();
    wait_until("the broker's offsets are past the backup", || service.count() == COUNT);
    let token = service.token();
    let (_, world) = service.end("TERM");
    world.sluicebox(&["restore", &backup]).fails(&["is not empty"]);

    std::fs::remove_dir_all(restored.path("data")).unwrap();
    restored.sluicebox(&["restore", &backup]).succeeds();
    assert!((1..COUNT).contains(&restored.count()));
    let service = Service::start(restored, &[]);
    assert_eq!((service.token(), &service.status("s")["running"]), (token, &json!(true)));
    service.sluicebox(&["stream", "alter", "s", "--max-rate=0", "--batch-size=1000"]).succeeds();
    wait_until("it has caught up", || service.status("s")["lag"] == 0);
    let counts = "MATCH (m:MESSAGE) RETURN [count(m), count(DISTINCT m.payload)]";
    assert_eq!(service.value(counts), json!([COUNT, COUNT]));
    let theirs = ["query", "--json", "--tenant", "acme", "MATCH (t:Theirs) RETURN t"];
    assert_eq!(service.sluicebox(&theirs).rows().len(), 1);
}

#[test]
fn a_copy_that_is_not_whole_is_never_used() {
    let world = World::embedded();
    let backup = world.path("backup");
    let elsewhere = world.path("elsewhere");
    world.sluicebox(&["backup", &backup]).fails(&["no catalog and no graph"]);
    world.sluicebox(&["restore", &backup, "--data", &elsewhere]).fails(&["is not a folder"]);
    world.query("CREATE (:A)");
    world
        .file("data/catalog.db", "This is not a catalog, but it is long enough to be read as one.");
    world.sluicebox(&["backup", &backup]).fails(&["is not whole"]);
    world.sluicebox(&["restore", &backup, "--data", &elsewhere]).fails(&["has not finished"]);
    world.sluicebox(&["query", "RETURN 1", "--data", &backup]).fails(&["has not finished"]);
}
