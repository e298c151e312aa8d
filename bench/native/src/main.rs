//! Times the engine beside the Rust parsers. `bench/native.py` gives the cases and reads the times.

mod ours;
mod peers;

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

const ROUNDS: u32 = 7;
const BATCH: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Case {
    tables: String,
    tools: Value,
    /// Each peer's name for the format.
    peers: BTreeMap<String, String>,
    text: String,
    pieces: Vec<String>,
    expected: Vec<(String, Value)>,
}

/// The name and the JSON arguments of each call.
type Calls = Vec<(String, String)>;
type Side<'a> = (&'static str, Box<dyn FnMut() -> Calls + 'a>);

fn main() {
    let cases: Vec<Case> = serde_json::from_reader(std::io::stdin().lock()).unwrap();
    let peers = peers::Peers::new();
    for case in &cases {
        let engine = ours::Ours::new(case);
        let whole = race(case, [engine.whole(case)].into_iter().chain(peers.whole(case)));
        let streamed = race(case, [engine.streamed(case)].into_iter().chain(peers.streamed(case)));
        let from_ids = match peers.harmony_ids(case) {
            Some(ids) => race(case, [engine.of_ids(&peers.vocabulary, &ids), peers.of_ids(&ids)]),
            None => BTreeMap::new(),
        };
        println!("{}", serde_json::json!({"whole": whole, "streamed": streamed, "ids": from_ids}));
    }
}

/// The best seconds per run of each side that finds the expected calls. Sides take turns.
fn race<'a>(case: &Case, sides: impl IntoIterator<Item = Side<'a>>) -> BTreeMap<&'static str, f64> {
    let mut runners = Vec::new();
    for (name, mut run) in sides {
        let start = Instant::now();
        let calls = run();
        let first = start.elapsed();
        let read = |(name, json): (String, String)| Some((name, serde_json::from_str(&json).ok()?));
        if calls.into_iter().map(read).collect::<Option<Vec<_>>>().as_ref() == Some(&case.expected)
        {
            runners.push((name, run, first));
        }
    }
    for round in 0..ROUNDS {
        for (_, run, best) in runners.iter_mut().filter(|runner| runner.2 * round < PATIENCE) {
            let runs = 1 + BATCH.div_duration_f64(*best) as u32;
            let start = Instant::now();
            (0..runs).for_each(|_| drop(black_box(run())));
            *best = (*best).min(start.elapsed() / runs);
        }
    }
    runners.into_iter().map(|(name, _, best)| (name, best.as_secs_f64())).collect()
}
