//! The bind group of a variant.
//!
//! It is a fifth group where the device has one. WebGPU has four, so there the bindings join Bevy's
//! second group, which holds only light probes.

use bevy::{
    light::IrradianceVolume,
    pbr::RenderViewLightProbes,
    platform::collections::HashSet,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::RenderDevice,
        texture::{FallbackImage, GpuImage},
        view::ExtractedView,
    },
    shader::ShaderDefVal,
};

use super::{Additions, DrawnIn, Variants, ViewOffers, add_def, group_def};
use crate::engine::{limits::check_bindings, lit_view::LitViews};

pub(super) const BEVYS_GROUPS: usize = 4;
const PROBE_GROUP: usize = 1;
/// In that group, Bevy's bindings for clustered decals start here.
const FIRST_DECAL_BINDING: u32 = 5;
/// The definitions under which Bevy's shaders declare arrays in that group.
const ARRAY_DEFS: [&str; 3] = [
    "MULTIPLE_LIGHT_PROBES_IN_ARRAY",
    "CLUSTERED_DECALS_ARE_USABLE",
    "LIGHT_TEXTURES",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct GroupKind {
    pub additions: Additions,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Fifth,
    /// The G-buffer pass leaves the second group empty.
    Second,
    AmongProbes,
}

impl GroupKind {
    pub fn new(additions: Additions, drawn_in: DrawnIn, device: &RenderDevice) -> Self {
        let place = match drawn_in {
            DrawnIn::GBuffer => Place::Second,
            _ if device.limits().max_bind_groups as usize > BEVYS_GROUPS => Place::Fifth,
            _ => Place::AmongProbes,
        };
        Self { additions, place }
    }

    pub fn number(self) -> usize {
        match self.place {
            Place::Fifth => BEVYS_GROUPS,
            Place::Second | Place::AmongProbes => PROBE_GROUP,
        }
    }

    /// The error names what the device has too few of.
    pub fn add_to(
        self,
        pipeline: &mut RenderPipelineDescriptor,
        view: &ViewOffers,
        device: &RenderDevice,
    ) -> Result<(), &'static str> {
        if self.place == Place::Fifth {
            pipeline.layout.push(default());
        }
        let layout = &mut pipeline.layout[self.number()];
        *layout = self.layout(&without_arrays(&layout.entries), view);
        if self.place == Place::AmongProbes {
            forget_arrays(pipeline);
        }
        add_def(pipeline, group_def(self.number()));
        check_bindings(&pipeline.layout, device)
    }

    fn layout(
        self,
        bevys: &[BindGroupLayoutEntry],
        view: &ViewOffers,
    ) -> BindGroupLayoutDescriptor {
        let ours = view.of(self.additions).flat_map(|offer| &offer.layout);
        let entries: Vec<_> = bevys.iter().chain(ours).copied().collect();
        BindGroupLayoutDescriptor::new("additions", &entries)
    }
}

/// A group cannot have both arrays of textures and uniform buffers. So a device that has arrays, and
/// only four groups, gets what WebGPU gets: one probe of each kind, and no decals.
fn without_arrays(entries: &[BindGroupLayoutEntry]) -> Vec<BindGroupLayoutEntry> {
    let probes = (entries.iter()).filter(|entry| entry.binding < FIRST_DECAL_BINDING);
    let single = |&entry| BindGroupLayoutEntry {
        count: None,
        ..entry
    };
    probes.map(single).collect()
}

fn forget_arrays(pipeline: &mut RenderPipelineDescriptor) {
    let is_kept = |def: &ShaderDefVal| !matches!(def, ShaderDefVal::Bool(name, _) if ARRAY_DEFS.contains(&name.as_str()));
    pipeline.vertex.shader_defs.retain(is_kept);
    if let Some(fragment) = &mut pipeline.fragment {
        fragment.shader_defs.retain(is_kept);
    }
}

/// Makes each view the groups that its variants may ask for.
pub(super) fn bind(
    variants: ResMut<Variants>,
    views: Query<(
        &ExtractedView,
        Option<&RenderViewLightProbes<EnvironmentMapLight>>,
        Option<&RenderViewLightProbes<IrradianceVolume>>,
    )>,
    mut lit_views: LitViews,
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    (device, cache): (Res<RenderDevice>, Res<PipelineCache>),
) {
    let variants = variants.into_inner();
    let known = variants.known.get_mut().expect("no holder panics");
    let kinds: HashSet<_> = known.groups().collect();
    for (&entity, offers) in &mut variants.views {
        let Ok((view, maps, volumes)) = views.get(entity) else {
            continue;
        };
        let map = maps.and_then(|maps| maps.binding_index_to_textures.first());
        let (diffuse, specular) = map
            .and_then(|map| images.get(map.diffuse).zip(images.get(map.specular)))
            .unwrap_or((&fallback.cube, &fallback.cube));
        let volume = volumes.and_then(|volumes| volumes.binding_index_to_textures.first());
        let volume = volume
            .and_then(|&id| images.get(id))
            .unwrap_or(&fallback.d3);
        // By Bevy's binding numbers.
        let probes = [
            diffuse.texture_view.into_binding(),
            specular.texture_view.into_binding(),
            diffuse.sampler.into_binding(),
            volume.texture_view.into_binding(),
            volume.sampler.into_binding(),
        ];

        for &kind in &kinds {
            if kind.additions & !offers.offered != 0 {
                continue;
            }
            let interface = (kind.place == Place::AmongProbes).then(|| lit_views.interface(view));
            let bevys = (interface.flatten()).map_or_else(Vec::new, |(_, layouts)| {
                without_arrays(&layouts[PROBE_GROUP].entries)
            });
            let probes = bevys.iter().map(|entry| BindGroupEntry {
                binding: entry.binding,
                resource: probes[entry.binding as usize].clone(),
            });
            let ours = offers.of(kind.additions).flat_map(|offer| offer.entries());
            let layout = cache.get_bind_group_layout(&kind.layout(&bevys, offers));
            let entries: Vec<_> = probes.chain(ours).collect();
            let group = device.create_bind_group("additions", &layout, &entries);
            offers.groups.insert(kind, group);
        }
    }
}
