//! Edits the ground round a point of the world, whichever chunks and maps lie there.

use bevy::{
    math::{Affine2, bounding::Aabb3d},
    prelude::*,
};

use super::{Ground, shapes::GroundShape};
use crate::common::heights::{Wrap, edit_heights};

/// A command that changes the ground within a radius of a point in the world, across all chunks.
///
/// It edits the [`Displacement`](crate::tessellation::Displacement) maps of the flat meshes at and below an entity,
/// as [`EditHeights`](crate::EditHeights) would. Rounded props and maps that the GPU writes are left alone.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_shadecraft::prelude::*;
/// # fn dig(mut commands: Commands, terrain: Entity, center: Vec2) {
/// commands.queue(EditGround::new(terrain, center, 5.0, move |point| {
///     point.y - 0.5 * SmoothStepCurve.sample_clamped(1.0 - point.xz().distance(center) / 5.0)
/// }));
/// # }
/// ```
pub struct EditGround<F> {
    entity: Entity,
    center: Vec2,
    radius: f32,
    edit: F,
}

/// A flat mesh under the brush.
#[derive(Clone, Copy)]
struct Canvas {
    map: AssetId<Image>,
    /// The world's X and Z of a texel, and its Y where the map's value is 0.
    xz_from_texel: Affine2,
    y_from_texel: Vec3,
    /// The world's Y for each unit of the map's value.
    rise: f32,
    /// The texels that the brush reaches.
    area: IRect,
}

impl<F: FnMut(Vec3) -> f32 + Send + 'static> EditGround<F> {
    /// `edit` gets each texel's point in the world, without any detail map, and returns its new world height.
    /// `center` has the world's X and Z.
    pub fn new(entity: Entity, center: Vec2, radius: f32, edit: F) -> Self {
        Self {
            entity,
            center,
            radius,
            edit,
        }
    }
}

impl<F: FnMut(Vec3) -> f32 + Send + 'static> Command for EditGround<F> {
    type Out = ();

    fn apply(mut self, world: &mut World) {
        let reach = Rect::from_center_half_size(self.center, Vec2::splat(self.radius.max(0.0)));
        for canvas in
            (world.run_system_cached_with(canvases, (self.entity, reach))).unwrap_or_default()
        {
            edit_heights(world, canvas.map, canvas.area, &mut |texel, value| {
                let xz = canvas.xz_from_texel.transform_point2(texel.as_vec2());
                if xz.distance(self.center) > self.radius {
                    return value;
                }
                let height =
                    canvas.y_from_texel.dot(texel.as_vec2().extend(1.0)) + canvas.rise * value;
                value + ((self.edit)(vec3(xz.x, height, xz.y)) - height) / canvas.rise
            });
        }
    }
}

fn canvases(In((entity, reach)): In<(Entity, Rect)>, ground: Ground) -> Vec<Canvas> {
    let overlaps = |bounds: Aabb3d| {
        bounds.min.xz().cmple(reach.max).all() && reach.min.cmple(bounds.max.xz()).all()
    };
    let mut canvases: Vec<Canvas> = Vec::new();
    for canvas in
        (ground.shapes_where(entity, overlaps)).flat_map(|(_, shape)| Canvas::of(&shape, reach))
    {
        // Chunks that share a map must not edit a texel twice.
        let is_same = |other: &Canvas| {
            other.map == canvas.map && (other.area.min - canvas.area.min).abs().max_element() <= 1
        };
        canvases.extend((!canvases.iter().any(is_same)).then_some(canvas));
    }
    canvases
}

impl Canvas {
    /// Returns a canvas for each copy of the shape's map that `reach` meets.
    fn of(shape: &GroundShape, reach: Rect) -> Vec<Self> {
        let (Some(plane), Some(layer)) = (
            shape.control.plane,
            shape
                .form
                .relief
                .first()
                .filter(|layer| layer.map.is_some() && !layer.is_triplanar),
        ) else {
            return Vec::new();
        };
        let uv_from_texel = layer.texel_from_uv.inverse();
        let point = |texel: Vec2| {
            shape
                .transform
                .transform_point3(plane.position(uv_from_texel.transform_point2(texel)))
        };
        // Steps of the whole map keep their precision far from the origin.
        let (size, origin) = (layer.source.size.as_vec2(), point(Vec2::ZERO));
        let [right, down] =
            [0, 1].map(|axis| (point(Vec2::AXES[axis] * size) - origin) / size[axis]);
        let up = shape
            .transform
            .matrix3
            .inverse()
            .transpose()
            .mul_vec3(plane.frame.z_axis)
            .normalize()
            .y;
        let texel_from_xz = Affine2::from_cols(right.xz(), down.xz(), origin.xz()).inverse();
        let area = Rect::from_center_half_size(
            texel_from_xz.transform_point2(reach.center()),
            texel_from_xz.matrix2.abs() * reach.half_size(),
        );
        if !(area.size().is_finite() && (up * layer.height).is_normal()) {
            return Vec::new();
        }
        let copies = |axis: usize| match layer.source.wrap[axis] {
            Wrap::Repeat => {
                let [first, last] =
                    [area.min, area.max].map(|end| (end[axis] / size[axis]).floor() as i32);
                first..=last.min(first.saturating_add(1))
            }
            _ => 0..=0,
        };
        let canvas = |copy: IVec2| {
            let start = copy.as_vec2() * size;
            let origin = origin + right * start.x + down * start.y;
            Self {
                map: layer.source.image,
                xz_from_texel: Affine2::from_cols(right.xz(), down.xz(), origin.xz()),
                y_from_texel: vec3(
                    right.y,
                    down.y,
                    origin.y - up * layer.height * layer.mid_level,
                ),
                rise: up * layer.height,
                area: IRect::from_corners(
                    (area.min - start).floor().as_ivec2(),
                    (area.max - start).ceil().as_ivec2(),
                ),
            }
        };
        copies(1)
            .flat_map(|y| copies(0).map(move |x| ivec2(x, y)))
            .map(canvas)
            .collect()
    }
}
