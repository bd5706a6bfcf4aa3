//! The functions that come with Neo4j or Memgraph, and work only on their arguments and the graph.

use std::sync::LazyLock;

use foldhash::HashSet;

const AGGREGATES: &str = "avg collect collect_list count max min percentile_cont percentile_disc \
    percentilecont percentiledisc project stdev stdev_pop stdev_samp stdevp sum";

const NEO4J: &str = "abs acos all allreduce any asin atan atan2 btrim cardinality ceil ceiling \
    char_length character_length coalesce coll.distinct coll.flatten coll.indexof coll.insert \
    coll.max coll.min coll.remove coll.sort cos cosh cot coth datetime.fromepoch \
    datetime.fromepochmillis degrees distance duration duration.between duration.indays \
    duration.inmonths duration.inseconds duration_between e elementid endnode exists exp floor \
    format haversin head id isempty isnan keys labels last left length ln local_datetime local_time \
    log log10 lower ltrim nodes none normalize nullif path_length pi point point.distance \
    point.withinbbox properties property_exists radians rand randomuuid range reduce relationships \
    replace reverse right round rtrim sign sin single sinh size split sqrt startnode string.indexof \
    string.join string.regexreplace substring tail tan tanh timestamp toboolean tobooleanlist \
    tobooleanornull tofloat tofloatlist tofloatornull tointeger tointegerlist tointegerornull \
    tolower tostring tostringlist tostringornull toupper trim type upper uuid \
    uuid.leastsignificantbits uuid.mostsignificantbits valuetype vector vector.similarity.cosine \
    vector.similarity.euclidean vector_dimension_count vector_distance vector_norm zoned_datetime \
    zoned_time";

const MEMGRAPH: &str = "assert contains counter degree endswith extract frombytestring indegree \
    outdegree propertysize startswith tobytestring toenum toset uniformsample values";

const INSTANTS: [&str; 5] = ["date", "datetime", "localdatetime", "localtime", "time"];
const OF_EACH_INSTANT: [&str; 5] = ["", ".realtime", ".statement", ".transaction", ".truncate"];

static ALL: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let listed = [AGGREGATES, NEO4J, MEMGRAPH].into_iter().flat_map(str::split_whitespace);
    let temporal =
        INSTANTS.iter().flat_map(|name| OF_EACH_INSTANT.map(|end| format!("{name}{end}")));
    listed.map(String::from).chain(temporal).collect()
});

pub(super) fn is_function(name: &str) -> bool {
    ALL.contains(&name.to_ascii_lowercase())
}

/// `last_part` is what follows the last dot of a function's name. A plug-in's function may aggregate.
pub(super) fn may_aggregate(last_part: &str, is_dotted: bool) -> bool {
    let last_part = last_part.to_ascii_lowercase();
    if is_dotted {
        !ALL.iter().any(|name| name.rsplit_once('.').is_some_and(|(_, end)| end == last_part))
    } else {
        AGGREGATES.split_whitespace().any(|name| name == last_part)
    }
}
