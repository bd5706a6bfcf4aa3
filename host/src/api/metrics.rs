//! Streams' progress for Prometheus. Each scrape is made afresh, so a series leaves with its
//! partition or its stream.

use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::get};
use prometheus::{CounterVec, GaugeVec, Opts, Registry, TextEncoder};

use super::listener::Listener;
use crate::data::TENANT;
use crate::message::Partition;
use crate::service::{StreamState, Watched};
use crate::stream::Progress;

/// The values of a metric's own labels, and its value for those.
type Samples = Vec<(Vec<String>, f64)>;

/// A name after `sluicebox_`, its help, its own labels, and how to read it. Counters end in `_total`.
type Metric = (&'static str, &'static str, &'static [&'static str], fn(&Watched) -> Samples);

const METRICS: [Metric; 12] = [
    ("stream_state", "1 for the state that it is in.", &["state"], |stream| {
        vec![(vec![format!("{:?}", stream.state).to_lowercase()], 1.0)]
    }),
    ("messages_total", "Committed, as data or as dead letters.", &[], |stream| {
        one(stream.progress.counts().messages)
    }),
    ("dead_letters_total", "Messages that became dead letters.", &[], |stream| {
        one(stream.progress.counts().dead_letters)
    }),
    ("statements_total", "Committed, by the planner's level.", &["level"], |stream| {
        let levels = stream.progress.counts().levels.into_iter().enumerate();
        levels.map(|(level, count)| (vec![level.to_string()], count as f64)).collect()
    }),
    ("unmatched_total", "Statements whose MATCH found nothing.", &[], |stream| {
        one(stream.progress.counts().unmatched)
    }),
    ("transactions_total", "Committed.", &[], |stream| one(stream.progress.counts().transactions)),
    ("read_bytes_total", "Of keys and payloads, each time that they are read.", &[], |stream| {
        one(stream.progress.effort().bytes_read)
    }),
    ("retries_total", "New tries after a conflict or an outage.", &[], |stream| {
        one(stream.progress.effort().retries)
    }),
    ("stage_seconds_total", "Time in each stage. Stages overlap.", &["stage"], |stream| {
        let effort = stream.progress.effort();
        [
            ("transform", effort.transforming),
            ("write", effort.writing),
            ("commit", effort.committing),
        ]
        .map(|(stage, time)| (vec![stage.into()], time.as_secs_f64()))
        .into()
    }),
    ("transform_cpu_seconds_total", "In decoding, the transform and the policy.", &[], |stream| {
        vec![(Vec::new(), stream.progress.effort().transform_cpu.as_secs_f64())]
    }),
    ("transform_memory_bytes", "Of the Wasm instance, after its latest batch.", &[], |stream| {
        one(stream.progress.effort().transform_memory as u64)
    }),
    ("lag_messages", "About how many are not yet committed.", &["topic", "partition"], |stream| {
        let partitions =
            stream.progress.partitions().into_iter().filter(|_| stream.state.is_live());
        let sample = |(partition, _, lag): (Arc<Partition>, _, Option<u64>)| {
            Some((vec![partition.topic.to_string(), partition.number.to_string()], lag? as f64))
        };
        partitions.filter_map(sample).collect()
    }),
];

fn one(value: u64) -> Samples {
    vec![(Vec::new(), value as f64)]
}

pub fn page(streams: &[Watched]) -> Response {
    let text = render(streams).expect("names and labels are well formed");
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response()
}

fn render(streams: &[Watched]) -> prometheus::Result<String> {
    let registry = Registry::new();
    for (name, help, labels, read) in METRICS {
        let options = Opts::new(name, help).namespace("sluicebox");
        let labels = [&["tenant", "stream"], labels].concat();
        let samples = streams.iter().flat_map(|stream| {
            let owner = [stream.tenant.clone(), stream.name.clone()];
            read(stream).into_iter().map(move |(own, value)| ([&owner[..], &own].concat(), value))
        });
        if name.ends_with("_total") {
            let family = CounterVec::new(options, &labels)?;
            samples.for_each(|(labels, value)| family.with_label_values(&labels).inc_by(value));
            registry.register(Box::new(family))?;
        } else {
            let family = GaugeVec::new(options, &labels)?;
            samples.for_each(|(labels, value)| family.with_label_values(&labels).set(value));
            registry.register(Box::new(family))?;
        }
    }
    TextEncoder::new().encode_to_string(&registry.gather())
}

/// For `run`, which has one stream and no tokens. It is ready unless it waits for a server.
pub async fn serve(listener: Listener, name: String, progress: Arc<Progress>) {
    let watched = progress.clone();
    let metrics = async move || {
        let state =
            if watched.trouble().is_some() { StreamState::Waiting } else { StreamState::Running };
        page(&[Watched { tenant: TENANT.into(), name, state, progress: watched }])
    };
    let readiness = async move || match progress.trouble() {
        None => (StatusCode::OK, "ok\n"),
        Some(_) => (StatusCode::SERVICE_UNAVAILABLE, "waiting\n"),
    };
    let router = Router::new()
        .route("/metrics", get(metrics))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness));
    listener.serve_http(router).await
}
