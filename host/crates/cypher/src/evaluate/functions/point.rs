//! Points.

use super::{Context, Signatures};
use crate::evaluate::error::{Result, bad_value, unsupported};
use crate::value::{Map, Point, Value};

pub const SIGNATURES: Signatures = &[("point", 1..=1)];

pub fn call(_: &str, arguments: &[Value], _: &dyn Context) -> Result<Option<Value>> {
    let [Value::Map(fields)] = arguments else { return Ok(None) };
    if fields.iter().any(|(_, value)| value.is_null()) {
        return Ok(Some(Value::Null));
    }
    let names: Vec<_> = fields
        .iter()
        .map(|(key, _)| key.as_str())
        .filter(|key| !["crs", "srid"].contains(key))
        .collect();
    let (axes, srid): (&[_], _) = match names[..] {
        ["x", "y"] => (&["x", "y"], 7203),
        ["x", "y", "z"] => (&["x", "y", "z"], 9157),
        ["latitude", "longitude"] => (&["longitude", "latitude"], 4326),
        ["height", "latitude", "longitude"] => (&["longitude", "latitude", "height"], 4979),
        _ => {
            return unsupported(format_args!(
                "point({fields}); give x, y and z, or longitude, latitude and height"
            ));
        }
    };
    let Some(values) =
        axes.iter().map(|axis| fields.field(axis).as_float()).collect::<Option<Vec<_>>>()
    else {
        return bad_value("a point's coordinates must be numbers");
    };
    match given_srid(fields)? {
        Some(other) if other != srid && axes[0] != "x" => {
            bad_value("longitude and latitude need a WGS-84 system of their dimension")
        }
        given => Ok(Some(
            Point::new(given.unwrap_or(srid), values[0], values[1], values.get(2).copied())?.into(),
        )),
    }
}

fn given_srid(fields: &Map) -> Result<Option<i64>> {
    let crs = fields.get("crs").map(|crs| crs.as_text().unwrap_or_default().to_ascii_lowercase());
    Ok(Some(match (crs.as_deref(), fields.get("srid")) {
        (None, None) => return Ok(None),
        (None, Some(Value::Int(srid))) => *srid,
        (Some("cartesian"), None) => 7203,
        (Some("cartesian-3d"), None) => 9157,
        (Some("wgs-84"), None) => 4326,
        (Some("wgs-84-3d"), None) => 4979,
        _ => {
            return bad_value(
                "give a point either an srid, or a crs of cartesian, cartesian-3d, wgs-84 or wgs-84-3d",
            );
        }
    }))
}

pub fn component(point: &Point, key: &str) -> Result<Value> {
    let geographic = point.crs().starts_with("wgs");
    Ok(match (key, geographic, point.z) {
        ("x", ..) | ("longitude", true, _) => point.x.into(),
        ("y", ..) | ("latitude", true, _) => point.y.into(),
        ("z", _, Some(z)) | ("height", true, Some(z)) => z.into(),
        ("srid", ..) => i64::from(point.srid).into(),
        ("crs", ..) => point.crs().into(),
        _ => return bad_value(format_args!("{point} has no `{key}`")),
    })
}
