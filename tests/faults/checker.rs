//! Judges what a run has left. It knows nothing of the faults.

use std::collections::{BTreeMap, BTreeSet};

/// Of one partition.
#[derive(Default)]
pub struct History {
    /// Messages are numbered from 0.
    pub sent: u64,
    pub bad: BTreeSet<u64>,
    /// Each node's message, and how many of the partition's were written up to and with it.
    pub written: Vec<(u64, u64)>,
    pub dead: Vec<u64>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// Neither written nor a dead letter.
    pub lost: u64,
    pub repeated: u64,
    pub reordered: u64,
    /// Good but dead, bad but written, or never sent.
    pub misjudged: u64,
}

pub fn check(partitions: impl IntoIterator<Item = History>) -> Findings {
    let mut findings = Findings::default();
    for History { sent, bad, mut written, dead } in partitions {
        let mut times = BTreeMap::<u64, u64>::new();
        let all = written
            .iter()
            .map(|(number, _)| (number, false))
            .chain(dead.iter().map(|number| (number, true)));
        for (number, is_dead) in all {
            *times.entry(*number).or_default() += 1;
            findings.misjudged += u64::from(*number >= sent || bad.contains(number) != is_dead);
        }
        findings.lost += sent - times.range(..sent).count() as u64;
        findings.repeated += times.values().map(|times| times - 1).sum::<u64>();
        written.sort_by_key(|(_, turn)| *turn);
        let is_out_of_order =
            |pair: &&[(u64, u64)]| pair[0].0 > pair[1].0 || pair[0].1 == pair[1].1;
        findings.reordered += written.windows(2).filter(is_out_of_order).count() as u64;
    }
    findings
}

#[test]
fn each_kind_of_fault_is_counted() {
    let written = vec![(0, 1), (2, 2), (1, 3), (2, 4)];
    let history = History { sent: 6, bad: [4].into(), written, dead: vec![4, 5] };
    assert_eq!(check([history]), Findings { lost: 1, repeated: 1, reordered: 1, misjudged: 1 });
}
