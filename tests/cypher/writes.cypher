// CREATE
CREATE (a:A:B {x: 1, gone: null})-[:R {w: [1, 2.5]}]->(b), (b)<-[:S]-(a), (a)-[:R]->(a), (c {y: a.x})
CREATE p = (:A)-[:R]->(:B)<-[:S]-(:C) RETURN p, length(p)
CREATE ({a: [], b: ['x'], c: [date('2020-01-01')], d: datetime('2020-01-01T00:00:00.000000001[Asia/Tokyo]'), e: duration('P1M'), f: point({x: 1, y: 2}), g: -0.0})
! CREATE ({a: {b: 1}})
! CREATE ({a: [1, 'x']})
! CREATE ({a: [1, null]})
! CREATE ({a: [[1]]})
? CREATE ({a: [9007199254740993, 0.5]})
! CREATE (a)-[:R]-(b)
! CREATE (a)-->(b)
! CREATE (a) CREATE (a)
! CREATE (a) CREATE (a:A)-[:R]->()
! OPTIONAL MATCH (a:None) CREATE (a)-[:R]->()
! MATCH (a)
! MATCH (a) SET b.x = 1

// MERGE
UNWIND [1, 1.0, '1', 2] AS id MERGE (n:A {id: id}) ON CREATE SET n.hits = 1 ON MATCH SET n.hits = n.hits + 1, n.was = n.hits
CREATE (:A {id: 1}), (:A {id: 1}), (:B {id: 1}); MERGE (n:A {id: 1}) ON MATCH SET n.seen = true; MERGE (n {id: 1}) SET n.any = true; MERGE (:A:B {id: 1})
CREATE (a:A)-[:R]->(b:B) MERGE (b)-[:R]-(a) MERGE (b)-[:S]-(a) MERGE (a)<-[:R]-(b) MERGE (a)-[:R {w: 1}]->(b) MERGE (a)-[:R]-(a)
UNWIND [1, 2, 1] AS id MERGE (m:M {id: id}) MERGE (m)-[:OF]->(:G {name: 'g'})
MERGE (:A {id: 1})-[:R]->(:B)-[:R]->(:C); MERGE (:A {id: 1})-[:R]->(:B)-[:R]->(:C); MERGE p = (:A {id: 1})-[:R]->(:B)-[:R]->(:D) RETURN p
UNWIND [[1, 2], [1.0, 2.0], [2, 1]] AS key MERGE (:A {key: key}); UNWIND [9007199254740993, 9007199254740992.0, 9007199254740992] AS id MERGE (:B {id: id})
UNWIND ['2020-01-01T00:00Z', '2020-01-01T01:00+01:00', '2020-01-01T00:00+00:00'] AS at MERGE (:A {at: datetime(at)})
MERGE (a:A {id: 1}) SET a.id = 2 MERGE (b:A {id: 1}) MERGE (c:A {id: 2}) REMOVE c:A MERGE (:A {id: 2})
! MERGE (:A {id: null})
! UNWIND [0.0] AS zero MERGE (:A {id: zero / zero})
! CREATE (a), (b) MERGE (a)-[:R {w: null}]->(b)
! OPTIONAL MATCH (a:None) MERGE (a)-[:R]->(:B)

// SET and REMOVE
CREATE (n {a: 1, b: 2}) SET n.a = n.b, n.b = n.a
CREATE (n {a: 1, b: 2}) SET n.a = n.b SET n.b = n.a
CREATE (n {a: 1}), (m) SET n.a = 2, m.a = n.a, n.b = n.a, n.b = 7
CREATE (n {a: 1, b: 2, c: 3}) SET n += {a: null, b: 2.0, d: 4} REMOVE n.c, n.none
CREATE (n {a: 1})-[r:R {w: 1}]->(m {b: 2}) SET n = m, r = {v: 2}, m = {}
CREATE (n:A) SET n:B:C, n:B REMOVE n:A:Z RETURN n:A, n:B:C
UNWIND [1, 2] AS i MERGE (n:A) SET n.a = coalesce(n.a, 0) + 1 SET n.b = coalesce(n.b, 0) + n.a CREATE ({saw: n.a})
UNWIND [1, 2] AS i MERGE (n:A) MERGE (m:B) SET n.a = i, m.all = coalesce(m.all, []) + n.a
OPTIONAL MATCH (n:None) SET n.a = 1, n:A, n += {a: 1} REMOVE n.a DELETE n
CREATE (a), (b) SET (CASE WHEN true THEN a ELSE b END).x = 1
! CREATE (n) SET n += {a: {b: 1}}
! WITH [null, 1] AS v CREATE (n) SET n += v[0]

// DELETE
CREATE (a:A)-[:R]->(b:B)-[:R]->(a), (a)-[:R]->(a), (b)-[:S]->(:C); MATCH (a:A) DETACH DELETE a
CREATE (:A)-[:R]->(:B); MATCH (a)-[r]-(b) DELETE a, r
CREATE (:A)-[:R]->(:B)-[:R]->(:C), (:D); MATCH p = (:A)-[*2]->() DELETE p
CREATE (:A {id: 1, old: true}); MATCH (a:A) DELETE a MERGE (:A {id: 1})
CREATE (a:A)-[:R {old: true}]->(b:B); MATCH (a)-[r]->(b) DELETE r MERGE (a)-[:R]->(b)
CREATE (:A), (:A); MATCH (a:A) DELETE a WITH count(*) AS gone MATCH (n) RETURN gone, count(n)
! CREATE (:A)-[:R]->(:B); MATCH (a:A) DELETE a
! CREATE (n {a: 1}) DELETE n RETURN n.a
! CREATE (n) DELETE n CREATE (n)-[:R]->()

// FOREACH, UNWIND and subqueries
FOREACH (i IN [1, 2, 1] | MERGE (n:A {id: i}) SET n.n = coalesce(n.n, 0) + 1 CREATE (:B {saw: n.n}))
CREATE (a:A) FOREACH (_ IN CASE WHEN a.x IS NULL THEN [1] ELSE [] END | SET a:Empty FOREACH (j IN range(1, 2) | CREATE (a)-[:R {j: j}]->())) FOREACH (x IN null | CREATE ())
CREATE (:A) WITH 1 AS one UNWIND [] AS x CREATE (:Never)
UNWIND [{id: 1, tags: ['a', 'b']}, {id: 2, tags: null}] AS row MERGE (n:A {id: row.id}) WITH n, row UNWIND row.tags AS tag MERGE (t:T {tag: tag}) MERGE (n)-[:R]->(t)
CREATE (:A), (:A); MATCH (:A) CREATE (:A)
UNWIND [1, 2, 3] AS i CALL (i) { OPTIONAL MATCH (p:A) WITH count(p) AS before CREATE (:A {i: i, before: before}) } RETURN i
UNWIND [1, 2] AS i CALL { WITH i MERGE (n:A) SET n.i = i RETURN n.i AS saw } CALL { CREATE (:B) } CREATE (:C {saw: saw}) FINISH
? UNWIND [1, 2] AS i MERGE (a:A) SET a.degree = COUNT { (a)--() } CREATE (a)-[:R]->()
! FOREACH (x IN [1] | MATCH (n) SET n.x = x)
! FOREACH (x IN [1] | CREATE (n)) RETURN n
! UNWIND [1] AS i CALL { CREATE ({i: i}) }

// Constraints. The cases after the first rely on it.
CREATE CONSTRAINT u FOR (n:U) REQUIRE n.id IS UNIQUE; CREATE CONSTRAINT u IF NOT EXISTS FOR (n:U) REQUIRE n.id IS UNIQUE; CREATE CONSTRAINT FOR (n:V) REQUIRE (n.a, n.b) IS UNIQUE; CREATE INDEX i FOR (n:U) ON (n.name); DROP INDEX i; DROP INDEX i IF EXISTS
CREATE (:U), (:U), (:U {id: 1}), (:U {id: '1'}), (:V {a: 1}), (:V {a: 1}), (:V {a: 1, b: 1}), (v:V {a: 2, b: 1}) SET v.a = 1, v.b = 2
CREATE (:U {id: 1}); MATCH (u:U) DELETE u CREATE (:U {id: 1, new: true})
! CREATE (:U {id: 1}), (:U {id: 1.0})
! CREATE (:U {id: 1}), (n {id: 1}) SET n:U
! CREATE (:U {id: 1}), (n:U {id: 2}) SET n.id = 1 SET n.id = 3
! CREATE (:U {id: 1, name: 'a'}); MERGE (:U {id: 1, name: 'b'})
! CREATE (:V {a: 1, b: 1}), (:V {a: 1, b: 1})
! CREATE (:W {id: 1}), (:W {id: 1}); CREATE CONSTRAINT FOR (n:W) REQUIRE n.id IS UNIQUE
! CREATE CONSTRAINT u FOR (n:U) REQUIRE n.id IS UNIQUE
