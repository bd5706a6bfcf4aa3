//! Clauses that follow relationships from a known node, and the forms that people write around them.

use rand::RngExt;

use super::Writer;

impl Writer<'_> {
    pub(super) fn clause_with_hops(&mut self) {
        match self.random.random_range(0..12) {
            0..3 => self.hop(),
            3..7 => self.optional_hop(),
            7 => self.merged_path(),
            8 => self.listed_nodes(),
            9 => self.subquery(),
            10 => self.distinct(),
            _ => {
                let item = self.fresh("item");
                let link = self.fresh("r");
                let node = self.some_node();
                self.read(format!("UNWIND $list AS {item}"));
                self.read(format!("OPTIONAL MATCH ({node})-[{link}:R]-(:U {{id: {item}}})"));
                self.has_lost_rows = true;
                self.delete_link(format!("DELETE {link}"));
            }
        }
    }

    /// The new variables for a relationship and its far node, and their pattern.
    fn hop_pattern(&mut self) -> (String, String, String) {
        let link = self.fresh("r");
        let far = self.fresh("f");
        let near = self.some_node();
        let kind = self.link_kind();
        let filter = self.pick(&["", "", "", ":U", ":B", " {x: $v}"]);
        let pattern = match self.random.random_range(0..5) {
            0 => format!("({near})-[{link}{kind}]-({far}{filter})"),
            1 => format!("({near})<-[{link}{kind}]-({far}{filter})"),
            2 => format!("({far}{filter})<-[{link}{kind}]-({near})"),
            _ => format!("({near})-[{link}{kind}]->({far}{filter})"),
        };
        let condition = match self.random.random_range(0..8) {
            0 => format!(" WHERE NOT {far}.id IN $list"),
            1 => format!(" WHERE coalesce({link}.w, 0) <> $v"),
            _ => String::new(),
        };
        (link, far, pattern + &condition)
    }

    fn hop(&mut self) {
        let (link, far, pattern) = self.hop_pattern();
        self.read(format!("MATCH {pattern}"));
        self.nodes.push(far);
        if self.chance(3) {
            self.has_lost_rows = true;
            return self.delete_link(format!("DELETE {link}"));
        }
        self.links.push(link);
    }

    /// What it finds may be null, so it is used at once and not kept.
    fn optional_hop(&mut self) {
        let (link, far, pattern) = self.hop_pattern();
        let node = self.some_node();
        let item = self.fresh("item");
        let all = self.fresh("all");
        let scope = self.in_scope();
        self.read(format!("OPTIONAL MATCH {pattern}"));
        match self.random.random_range(0..9) {
            0 => {
                let assignment = self.assignment(&far, true);
                self.write(format!("SET {assignment}"));
            }
            1 => self.write(format!(
                "FOREACH ({item} IN CASE WHEN {far} IS NULL THEN [] ELSE [{far}] END | MERGE ({node})-[:S]->({item}))"
            )),
            2 => {
                self.read(format!("WITH {scope}, collect(DISTINCT {far}) AS {all}"));
                return self.write(format!("FOREACH ({item} IN {all} | MERGE ({item})-[:S]->({node}))"));
            }
            3 => {
                self.read(format!("WITH {node} AS {item}, count({link}) AS {all}"));
                self.write(format!("SET {item}.degree = {all}"));
                self.read(format!("WITH {item} AS {node}"));
                self.nodes = vec![node];
                self.links.clear();
                return self.keys.clear();
            }
            4 | 5 => {
                self.read(format!("WITH {scope}, collect({link}) AS {all}"));
                return self.delete_link(format!("FOREACH ({item} IN {all} | DELETE {item})"));
            }
            _ => self.delete_link(format!("DELETE {link}")),
        }
        self.has_lost_rows = true;
        if self.chance(2) {
            self.distinct();
        }
    }

    /// Any relationship in scope may be the one that goes.
    fn delete_link(&mut self, clause: String) {
        self.has_lost_rows |= !std::mem::take(&mut self.links).is_empty();
        self.write(clause);
    }

    fn distinct(&mut self) {
        self.after_write = false;
        self.read(format!("WITH DISTINCT {}", self.in_scope()));
        self.has_lost_rows = false;
    }

    fn merged_path(&mut self) {
        let link = self.fresh("r");
        let far = self.fresh("f");
        let near = self.some_node();
        let key = self.pick(&["$a", "$b", "$f"]);
        let label = self.pick(&["Part", "Part", "B"]);
        let arrows = self.pick(&["-[R]->", "<-[R]-"]).replace('R', &format!("{link}:S"));
        self.merge(&far, format!("({near}){arrows}({far}:{label} {{id: {key}}})"), true);
        self.links.push(link);
    }

    fn listed_nodes(&mut self) {
        let node = self.fresh("f");
        let label = self.pick(&["U", "A", "B"]);
        self.read(format!("MATCH ({node}:{label}) WHERE {node}.id IN $list"));
        self.nodes.push(node);
    }

    fn subquery(&mut self) {
        let scope = self.in_scope();
        let nodes = self.nodes.clone();
        let keys = self.keys.clone();
        let has_lost_rows = !self.has_no_links();
        let head = match self.style.is_recent && self.chance(2) {
            true => format!("CALL ({scope}) {{"),
            false => format!("CALL {{ WITH {scope}"),
        };
        self.read(head);
        (0..self.random.random_range(1..3)).for_each(|_| self.clause());
        if !self.after_write {
            self.set();
        }
        self.delete_link("}".into());
        self.nodes = nodes;
        self.keys = keys;
        self.has_lost_rows = has_lost_rows;
    }
}
