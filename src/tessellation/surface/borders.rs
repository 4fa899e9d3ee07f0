//! Gives chunks with maps of their own the same slopes where they meet.
//!
//! Each map knows the slope on its own side of a border. All that meet there take the mean, whether
//! or not they repeat each other's last row.

use bevy::{
    math::{Affine2, Affine3A},
    prelude::*,
};

use super::ReliefLayer;
use crate::{
    common::heights::{Slopes, Wrap},
    tessellation::control::ControlMesh,
};

struct Neighbour<'a> {
    layer: &'a ReliefLayer,
    /// The transform from our texels to its own.
    transform: Affine2,
    /// The texels that its mesh covers.
    area: Rect,
}

/// The outermost texels of `layer`, on the sides where a neighbour has another map. Each neighbour comes
/// with the transform from its space into ours.
pub(in crate::tessellation) fn border_slopes<'a>(
    control: &ControlMesh,
    layer: &ReliefLayer,
    neighbours: impl Iterator<Item = (&'a ControlMesh, &'a ReliefLayer, Affine3A)>,
) -> Vec<Slopes> {
    let (Some(plane), [Wrap::Clamp, Wrap::Clamp]) = (control.plane, layer.map.wrap) else {
        return Vec::new();
    };
    let covered = |control: &ControlMesh, layer: &ReliefLayer| {
        layer.area(control.tree.bounds(control.tree.root()).1)
    };
    let neighbour = |(other, theirs, transform): (&ControlMesh, &'a ReliefLayer, Affine3A)| {
        let (their_plane, to_theirs) = (other.plane?, transform.inverse());
        let [origin, right, down] = [Vec2::ZERO, Vec2::X, Vec2::Y]
            .map(|uv| their_plane.uv(to_theirs.transform_point3(plane.position(uv))));
        let transform = theirs.texel_from_uv
            * Affine2::from_cols(right - origin, down - origin, origin)
            * layer.texel_from_uv.inverse();
        let is_other_map = !std::sync::Arc::ptr_eq(&theirs.source.heights, &layer.source.heights);
        (is_other_map && transform.is_finite() && layer.height() != 0.0).then(|| Neighbour {
            layer: theirs,
            transform,
            area: covered(other, theirs).inflate(0.25),
        })
    };
    let neighbours: Vec<Neighbour> = neighbours.filter_map(neighbour).collect();
    if neighbours.is_empty() {
        return Vec::new();
    }

    let (size, area) = (layer.map.size, covered(control, layer));
    let slope = |texel: IVec2| {
        let at = texel.as_vec2();
        let on_border = Vec2::select((at - area.min).abs().cmplt(Vec2::splat(0.6)), area.min, at);
        let on_border = Vec2::select(
            (at - area.max).abs().cmplt(Vec2::splat(0.6)),
            area.max,
            on_border,
        );
        let (mut sum, mut count) = (layer.map.slope(at, 1.0), 1.0);
        for Neighbour {
            layer: theirs,
            transform,
            area,
        } in &neighbours
        {
            let there = transform.transform_point2(on_border);
            if area.contains(there) {
                let inside = there.clamp(Vec2::ZERO, theirs.map.size.as_vec2() - 1.0);
                sum += transform.matrix2.transpose()
                    * theirs.map.slope(inside, 1.0)
                    * (theirs.height() / layer.height());
                count += 1.0;
            }
        }
        (sum / count).clamp(Vec2::splat(-6e4), Vec2::splat(6e4))
    };
    let sides = [
        (IVec2::ZERO, IVec2::X),
        (IVec2::Y * (size - 1), IVec2::X),
        (IVec2::ZERO, IVec2::Y),
        (IVec2::X * (size - 1), IVec2::Y),
    ];
    let side = |(origin, along): (IVec2, IVec2)| {
        let slopes: Vec<Vec2> = (0..size.dot(along))
            .map(|step| slope(origin + along * step))
            .collect();
        Slopes::new(0, origin, (size * along).max(IVec2::ONE), &slopes)
    };
    sides.map(side).into()
}
