CREATE (a:P {id: 1, age: 30, tags: ['x']}), (b:P {id: 2, age: 30.0}), (c:P:Q {id: 3, age: 41}), (d:Q {id: 4}), ({id: 5}),
       (a)-[:K {w: 1}]->(b), (a)-[:K {w: 2}]->(b), (b)-[:K {w: 1}]->(c), (c)-[:L]->(a), (c)-[:L]->(c), (d)-[:M]->(c);

// Patterns
MATCH (n) RETURN n
MATCH (n:P:Q) RETURN n.id, labels(n)[0] IS NOT NULL, properties(n), size(keys(n)), n['id'], n {.id}
MATCH (n {age: 30}) RETURN n.id
MATCH (n:P {age: null}) RETURN n.id
MATCH (n:P) WHERE n.age = 30 AND 2 = n.id RETURN n.id
MATCH (n:P WHERE n.age > 30) RETURN n.id
MATCH (a)-[r]-(b) RETURN a.id, type(r), b.id, startNode(r).id, endNode(r).id
MATCH (a)<-[r:K|L]-(b:P) RETURN a.id, r, b.id
MATCH (a)-[:K {w: 1}]->(b)-->(c {id: 3}) RETURN a.id, b.id
MATCH (a {id: 1})-[r]-(b {id: 2})-[s]-(c) RETURN r.w, s.w, c.id
MATCH (a)-[r]->(a) RETURN a.id
MATCH (a)-[r]-(a) RETURN a.id
MATCH (a)-[r:K]->(), ()-[s:K]->(b) RETURN count(*)
MATCH (a)-[r:K]->() MATCH ()-[s:K]->(b) RETURN count(*)
MATCH ()-[r:M]->() WITH r MATCH (a)-[r]-(b) RETURN a.id, b.id
MATCH (a {id: 1}), (b {id: a.id + 1}) RETURN b.id
MATCH p = (:Q {id: 4})-[*]->(n) RETURN [x IN nodes(p) | x.id], size(relationships(p))
MATCH (n)-[r:K*0..2]->(m {id: 3}) RETURN n.id, [x IN r | x.w]
MATCH p = (n)<-[*2 {w: 1}]-(m) RETURN p
MATCH p = (a)-[*..2]-(b {id: 4})-[*0..1]-(c) RETURN [x IN nodes(p) | x.id]
MATCH (n) OPTIONAL MATCH p = (n)-[r:K]->(m) WHERE r.w = 2 RETURN n.id, r.w, m.id, length(p)
OPTIONAL MATCH (n:None) WITH n OPTIONAL MATCH (n)--(m) RETURN n, m, n:P, labels(n)
MATCH (n) WHERE NOT (n)-->() OR exists((n)-[:M]->(:Q)) RETURN n.id
MATCH (n:P) RETURN n.id, COUNT { (n)--() } AS degree, EXISTS { MATCH (n)-[:L]->(m) WHERE m <> n } AS out, size([(n)-[r:K]->(m) WHERE r.w > 1 | m.id]) AS heavy
MATCH (a:P), (b:P) WHERE id(a) < id(b) AND elementId(a) <> elementId(b) RETURN count(*)
? MATCH p = shortestPath((a {id: 1})-[*]->(b {id: 3})) RETURN length(p)
? MATCH (n:P|Q) RETURN n.id
? CALL db.labels()

// Projections
MATCH (n:P) RETURN count(*), count(n.tags), count(DISTINCT n.age), sum(n.id), sum(n.age), avg(n.id), min(n.id), max(n.age)
MATCH (n:None) RETURN count(n), sum(n.x), avg(n.x), min(n.x), collect(n.x)
MATCH (n:None) RETURN n.x, count(*)
MATCH (a)-[r]->(b) RETURN a.id, a.id * 10 + count(r) AS mixed, {n: count(DISTINCT b)} AS map
MATCH (a)-->() WITH a.id AS id, count(*) AS n ORDER BY count(*) DESC, a.id SKIP 1 LIMIT 2 WHERE n > 1 RETURN collect([id, n])
MATCH (n) WITH n.id AS id ORDER BY n.age DESC, id WHERE n.id <> 2 RETURN collect(id)
MATCH (a)-[:K]->(b) RETURN DISTINCT a.id, b.id
MATCH (a {id: 4})-[r]->(b) WITH *, 1 AS one RETURN *
MATCH (n) WITH n LIMIT 0 RETURN count(n)
WITH 1 AS a, 2 AS b WITH b AS a, a AS b RETURN a, b
UNWIND [1, 'a', true, null, [1], {a: 1}, date('2020-01-01'), duration('P1D'), 1.5, 0.0 / 0.0, datetime('2020-01-01T00:00Z'), localtime('10:00'), point({x: 1, y: 2})] AS x WITH x ORDER BY x RETURN collect([x]), min(x), max(x)
UNWIND [0.1, 0.2, 0.7, 3, 1e-3] AS x RETURN avg(x), sum(x)
UNWIND 5 AS x RETURN x
MATCH (n:P) RETURN n.id AS id UNION MATCH (n:Q) RETURN n.id AS id
MATCH (n:P) RETURN n.id AS id UNION ALL MATCH (n:Q) RETURN n.id AS id
MATCH (n:P) CALL (n) { MATCH (n)-[r]->(m) WITH m ORDER BY m.id LIMIT 1 RETURN m.id + n.id AS sum } RETURN sum
MATCH (n:Q) CALL (*) { RETURN n.id AS x UNION RETURN 0 AS x } RETURN x
! MATCH (n) WITH n.id AS id RETURN n
! MATCH (n) WITH n.id RETURN 1
! MATCH (n) RETURN n.id + count(*)
! MATCH (n) WHERE count(n) > 1 RETURN n
! MATCH (n) RETURN DISTINCT n.id ORDER BY n.age
! RETURN 1 AS a, 2 AS a
! RETURN 1 AS a UNION RETURN 1 AS b
! RETURN 1 LIMIT -1
! RETURN $absent
! MATCH (n) RETURN sum('a')
