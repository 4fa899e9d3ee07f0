//! One beam as shaders read it. `beam_at` in `bindings.wgsl` unpacks it, and explains the fields.

use std::mem::offset_of;

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    Projector, ProjectorMode,
    shape::BeamShape,
    slides::Slide,
    words::{Words, record_start},
};

pub(super) const RECORD_WORDS: usize = size_of::<Record>() / 4;

/// In place of a depth map's layer, these stand for a beam that needs none, and for one that lacks it and so is dark.
pub(super) const UNBLOCKED: i32 = -1;
pub(super) const DARK: i32 = -2;

/// Light fades as its cosine to a surface falls from this to 0, where it is stretched without end.
const GRAZING: f32 = 0.1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    position: Vec3,
    range: f32,
    rotation: Vec4,
    spread: Vec2,
    aspect: f32,
    start: f32,
    pub classes: u16,
    pub target: u16,
    order: i32,
    pub age: u32,
    depth_map: i32,
    tint: Vec4,
    slide: Vec4,
    normal_map: Vec4,
    facing: Vec2,
    edge_fade: f32,
    range_fade: f32,
    lumens: f32,
    roughness: f32,
    layers: [u16; 2],
    finish: u8,
    is_nearest: [u8; 2],
    has_srgb_normals: u8,
}

impl Record {
    /// `cell` is in the slide's UVs. The public fields are left at zero.
    pub fn new(
        projector: &Projector,
        shape: &BeamShape,
        cell: Rect,
        slides: [Option<&Slide>; 2],
    ) -> Self {
        let (lumens, facing) = match (projector.mode, projector.max_angle.to_radians()) {
            (ProjectorMode::Light { lumens }, _) => (lumens, vec2(0.0, GRAZING)),
            (_, angle) if angle >= std::f32::consts::PI => (0.0, vec2(-3.0, -2.0)),
            (_, angle) => (0.0, vec2(angle.cos(), (0.75 * angle).cos())),
        };
        let [slide, normal_map] =
            slides.map(|slide| slide.map_or(Vec4::ZERO, |own| own.part(cell)));
        Self {
            position: shape.position,
            range: shape.range,
            rotation: shape.rotation.into(),
            spread: shape.spread(),
            aspect: shape.aspect,
            start: shape.start,
            order: projector.order,
            depth_map: match projector.can_be_blocked() {
                true => DARK,
                false => UNBLOCKED,
            },
            tint: projector.tint.to_linear().to_vec4(),
            slide,
            normal_map,
            facing,
            edge_fade: projector.edge_fade,
            range_fade: projector.range_fade,
            lumens,
            roughness: projector.roughness.unwrap_or(-1.0),
            layers: slides.map(|slide| slide.map_or(0, |own| own.square.layer as u16)),
            finish: projector.finish as u8,
            is_nearest: slides.map(|slide| slide.is_some_and(|own| own.source.is_nearest).into()),
            has_srgb_normals: slides[1].is_some_and(|own| own.source.is_srgb).into(),
            ..Self::zeroed()
        }
    }
}

impl Words {
    pub fn set_record(&mut self, index: u32, record: &Record) {
        self.set(
            record_start(index),
            bytemuck::cast_slice(bytemuck::bytes_of(record)),
        );
    }

    pub fn set_depth_map(&mut self, index: u32, layer: i32) {
        let at = record_start(index) + offset_of!(Record, depth_map) / 4;
        self.set(at, &[layer.cast_unsigned()]);
    }

    /// Paint with a higher rank lies on top.
    pub fn rank(&self, index: u32) -> (i32, u32) {
        let word = |offset: usize| self.list[record_start(index) + offset / 4];
        (
            word(offset_of!(Record, order)).cast_signed(),
            word(offset_of!(Record, age)),
        )
    }
}
