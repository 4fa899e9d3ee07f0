//! Gives chunks with maps of their own the same slopes where they meet.
//!
//! Each map knows the slope on its own side of a border. All that meet there take the mean, whether
//! or not they repeat each other's last row.

use std::sync::Arc;

use bevy::{
    math::{Affine2, Affine3A},
    prelude::*,
};

use super::Layer;
use crate::{
    common::heights::{HeightMap, Slopes, Wrap},
    tessellation::control::ControlMesh,
};

struct Neighbour<'a> {
    layer: &'a Layer,
    map: Arc<HeightMap>,
    /// The transform from our texels to its own.
    transform: Affine2,
    /// The texels that its mesh covers.
    area: Rect,
}

/// The outermost texels of `layer`, on the sides where a neighbour has another map. Each neighbour comes
/// with the transform from its space into ours.
pub(in crate::tessellation) fn border_slopes<'a>(
    control: &ControlMesh,
    layer: &Layer,
    neighbours: impl Iterator<Item = (&'a ControlMesh, &'a Layer, Affine3A)>,
) -> Vec<Slopes> {
    let (Some(plane), [Wrap::Clamp, Wrap::Clamp], Some(map)) =
        (control.plane, layer.source.wrap, layer.source.current())
    else {
        return Vec::new();
    };
    let covered = |control: &ControlMesh, layer: &Layer| {
        layer.area(control.tree.bounds(control.tree.root()).1)
    };
    let neighbour = |(other, theirs, transform): (&ControlMesh, &'a Layer, Affine3A)| {
        let (their_plane, to_theirs) = (other.plane?, transform.inverse());
        let [origin, right, down] = [Vec2::ZERO, Vec2::X, Vec2::Y]
            .map(|uv| their_plane.uv(to_theirs.transform_point3(plane.position(uv))));
        let transform = theirs.texel_from_uv
            * Affine2::from_cols(right - origin, down - origin, origin)
            * layer.texel_from_uv.inverse();
        let map = theirs
            .source
            .current()
            .filter(|_| theirs.source != layer.source)?;
        (transform.is_finite() && layer.height != 0.0).then(|| Neighbour {
            layer: theirs,
            map,
            transform,
            area: covered(other, theirs).inflate(0.25),
        })
    };
    let neighbours: Vec<Neighbour> = neighbours.filter_map(neighbour).collect();
    if neighbours.is_empty() {
        return Vec::new();
    }

    let (size, area) = (map.size, covered(control, layer));
    let slope = |texel: IVec2| {
        let at = texel.as_vec2();
        let on_border = Vec2::select((at - area.min).abs().cmplt(Vec2::splat(0.6)), area.min, at);
        let on_border = Vec2::select(
            (at - area.max).abs().cmplt(Vec2::splat(0.6)),
            area.max,
            on_border,
        );
        let (mut sum, mut count) = (map.slope(at, 1.0), 1.0);
        for Neighbour {
            layer: theirs,
            map: their_map,
            transform,
            area,
        } in &neighbours
        {
            let there = transform.transform_point2(on_border);
            if area.contains(there) {
                let inside = there.clamp(Vec2::ZERO, their_map.size.as_vec2() - 1.0);
                sum += transform.matrix2.transpose()
                    * their_map.slope(inside, 1.0)
                    * (theirs.height / layer.height);
                count += 1.0;
            }
        }
        sum / count
    };
    let (last, right, bottom) = (size - 1, IVec2::X * (size - 1), IVec2::Y * (size - 1));
    let sides = [
        (IVec2::ZERO, right),
        (bottom, last),
        (IVec2::ZERO, bottom),
        (right, last),
    ];
    (sides.map(|(min, max)| Slopes::new(0, IRect { min, max }, slope))).into()
}
