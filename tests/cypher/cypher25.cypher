// Writes that are compared with Neo4j 2026.08.
CREATE (a) MATCH (b) RETURN b
CREATE (a) UNWIND [1] AS x RETURN x
CREATE (a) CALL { RETURN 1 AS x } RETURN x
LET a = 1, b = 2 FILTER a < b CREATE (:A {a: a, b: b})
FOR x IN [1, 2, 3] FILTER WHERE x > 1 CREATE (:A {x: x}) MATCH (a:A) SET a.seen = true
UNWIND [2, 3, 1] AS x ORDER BY x DESC OFFSET 1 LIMIT 1 CREATE (:A {x: x})
! LET a = 1 LET a = 2 CREATE ()
! LET a = 1, b = a CREATE ()
! LET a = count(*) CREATE ()
UNWIND ['B', ['B', 'C'], []] AS kind MERGE (n:A:$(kind) {id: 1}) SET n:$('D') REMOVE n:$(['A'])
CREATE (a:A)-[:$('R')]->(:B) WITH a MATCH (a)-[r:$(['R'])]->(:$('B')) SET r.found = true
! CREATE (:$(null))
! CREATE (:$(''))
! CREATE ()-[:$(['R', 'S'])]->()
? WHEN true THEN CREATE (:A)
