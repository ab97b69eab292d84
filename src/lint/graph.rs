//! Cycles and longest paths in a directed graph, in linear time and without recursion.

use std::collections::VecDeque;

use foldhash::HashMap;

/// The nodes that each node leads to.
pub(super) struct Graph(pub Vec<Vec<usize>>);

impl Graph {
    /// The nodes, each after all that it leads to, cycles apart.
    pub(super) fn postorder(&self) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::with_capacity(self.0.len()), vec![false; self.0.len()]);
        for root in 0..self.0.len() {
            if std::mem::replace(&mut seen[root], true) {
                continue;
            }
            let mut stack = vec![(root, self.0[root].iter())];
            while let Some((node, edges)) = stack.last_mut() {
                match edges.find(|next| !seen[**next]) {
                    Some(&next) => {
                        seen[next] = true;
                        stack.push((next, self.0[next].iter()));
                    }
                    None => {
                        order.push(*node);
                        stack.pop();
                    }
                }
            }
        }
        order
    }

    /// For each node, a number that it shares with exactly the nodes on a cycle with it (Kosaraju).
    pub(super) fn components(&self) -> Vec<usize> {
        let mut sources = vec![Vec::new(); self.0.len()];
        for (node, edges) in self.0.iter().enumerate() {
            edges.iter().for_each(|next| sources[*next].push(node));
        }
        let mut components = vec![None; self.0.len()];
        for root in self.postorder().into_iter().rev() {
            let mut stack = vec![root];
            while let Some(node) = stack.pop() {
                if components[node].is_none() {
                    components[node] = Some(root);
                    stack.extend(&sources[node]);
                }
            }
        }
        components.into_iter().flatten().collect()
    }

    /// A shortest cycle from `start`, without `start` again at its end.
    pub(super) fn cycle_from(&self, start: usize, components: &[usize]) -> Option<Vec<usize>> {
        let (mut reached_from, mut queue) = (HashMap::default(), VecDeque::from([start]));
        while let Some(node) = queue.pop_front() {
            for &next in self.0[node].iter().filter(|next| components[**next] == components[start]) {
                if next == start {
                    let mut cycle: Vec<_> =
                        std::iter::successors(Some(node), |node| reached_from.get(node).copied()).collect();
                    cycle.reverse();
                    return Some(cycle);
                }
                reached_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    node
                });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_and_cycles_agree_with_plain_reachability() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let graph =
                Graph((0..8).map(|_| (0..rng.usize(..3)).map(|_| rng.usize(..8)).collect()).collect());
            let reaches = |from: usize, to: usize| {
                let mut reached = graph.0[from].clone();
                for _ in 0..8 {
                    reached.extend(reached.clone().iter().flat_map(|node| &graph.0[*node]));
                    reached.sort_unstable();
                    reached.dedup();
                }
                reached.contains(&to)
            };
            let components = graph.components();
            for a in 0..8 {
                for b in 0..a {
                    assert_eq!(components[a] == components[b], reaches(a, b) && reaches(b, a));
                }
                let cycle = graph.cycle_from(a, &components).unwrap_or_default();
                assert_eq!(!cycle.is_empty(), reaches(a, a));
                assert!(
                    cycle
                        .iter()
                        .zip(cycle.iter().cycle().skip(1))
                        .all(|(from, to)| graph.0[*from].contains(to))
                );
            }
        }
    }
}
