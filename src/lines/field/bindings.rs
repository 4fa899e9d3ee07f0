//! What every pass of a field has bound and defined.

use bevy::{
    pbr::GpuFog,
    prelude::*,
    render::render_resource::{binding_types::*, *},
    shader::ShaderDefVal,
};

use super::{Access, FieldShader, FieldView, Input, Kind, Seeded, storage::Storage};
use crate::common::{
    fullscreen::{PassShader, Passes},
    view_fog::ViewFog,
};

/// Lines are drawn in squares of this many pixels, and only in those that have any.
const BLOCK: u32 = 16;

impl Seeded {
    pub(super) fn on_target(&self, view: &FieldView, scale: Vec2) -> URect {
        let [min, max] = [self.area.min, self.area.max].map(|pixel| {
            view.main_pass.viewport().min + (pixel.as_vec2() * scale).round().as_uvec2()
        });
        URect { min, max }
    }

    /// The first group, in the order of `view.wgsl`, `seeds.wgsl`, `table.wgsl` and `layers.wgsl`.
    fn shared_inputs<'a>(
        &'a self,
        storage: &'a Storage,
        view: &'a FieldView,
        access: Access,
        nearest: &'a Sampler,
    ) -> Vec<Input<'a>> {
        let (translucent, x_ray) = (view.ids.translucent.as_ref(), view.ids.x_ray.as_ref());
        let mut inputs = vec![self.uniform.binding()];
        inputs.extend(storage.inputs(access, nearest));
        inputs.extend([
            view.table_input(&view.table.styles),
            view.texture(Some(&view.ids.scene.labels)),
            view.texture(translucent.map(|layer| &layer.labels)),
            view.texture(translucent.and_then(|layer| layer.depth.as_ref())),
            view.texture(translucent.and_then(|layer| layer.surfaces.as_ref())),
            view.texture(x_ray.map(|layer| &layer.labels)),
            view.texture(Some(view.readable_depth()).filter(|_| access != Access::Depth)),
        ]);
        // The vertex stage reads the first two, to leave out the blocks that have no line.
        if !access.is_seeding() {
            for (kind, _) in &mut inputs[..2] {
                *kind = kind.visibility(ShaderStages::VERTEX_FRAGMENT);
            }
        }
        match (access, &view.distance_fog) {
            (Access::Seed, _) => inputs.extend([
                view.texture(view.ids.scene.surfaces.as_ref()),
                view.texture(x_ray.and_then(|layer| layer.depth.as_ref())),
                view.texture(view.motion),
            ]),
            (Access::Color, Some((buffer, offset))) => inputs.push((
                uniform_buffer::<GpuFog>(false),
                BindingResource::Buffer(BufferBinding {
                    buffer,
                    offset: u64::from(*offset),
                    size: Some(GpuFog::min_size()),
                }),
            )),
            _ => {}
        }
        inputs
    }

    pub(super) fn bind(
        &self,
        storage: &Storage,
        passes: &mut Passes,
        view: &FieldView,
        own: FieldShader,
        access: Access,
    ) -> (PassShader, Vec<BindGroup>) {
        let is_plain = view.lines.kinds.is_plain;
        let stage = match access.is_seeding() && !is_plain {
            true => ShaderStages::COMPUTE,
            false => ShaderStages::FRAGMENT,
        };
        let (_, nearest) = passes.samplers();
        let inputs = [
            self.shared_inputs(storage, view, access, &nearest),
            own.bindings,
        ];
        let (layouts, mut groups): (_, Vec<_>) = inputs
            .map(|inputs| passes.group(own.label, stage, inputs))
            .into_iter()
            .unzip();
        let blocks = (self.area.max + BLOCK - 1) / BLOCK - self.area.min / BLOCK;
        let mut shader = PassShader {
            label: own.label,
            path: own.path,
            defs: own.defs,
            layouts,
            triangles: (!access.is_seeding()).then(|| 2 * blocks.element_product()),
            depth_test: (access == Access::Depth).then_some(CompareFunction::Greater),
        };
        let (is_color, is_multisampled) = (access == Access::Color, view.samples() > 1);
        let defs = [
            ("PLAIN", is_plain),
            ("MULTISAMPLED", is_multisampled),
            ("SAMPLED_TARGET", is_multisampled && is_color),
            ("INK", self.kind == Kind::Ink),
            ("WRITES_SEEDS", access == Access::Seed),
            ("WRITES_LATTICE", access == Access::Index),
            ("OVERLAY", access == Access::Overlay),
            ("HAS_DISTANCE_FOG", is_color && view.distance_fog.is_some()),
        ];
        (shader.defs).extend(defs.iter().filter(|def| def.1).map(|def| def.0.into()));
        (shader.defs).push(ShaderDefVal::UInt("SAMPLES".into(), view.samples()));
        if let Some(fog) = view.fog.filter(|_| is_color) {
            shader.defs.extend(ViewFog::defs(2));
            shader.layouts.push(fog.layout.clone());
            groups.push(fog.bind_group.clone());
        }
        if let Some(air) = view.air.filter(|_| is_color) {
            let (layout, group) = air.bind(passes, view.main_pass.view);
            (shader.defs).push(ShaderDefVal::UInt("AIR_GROUP".into(), groups.len() as u32));
            shader.layouts.push(layout);
            groups.push(group);
        }
        (shader, groups)
    }
}
