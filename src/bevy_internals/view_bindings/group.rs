//! The bind group of the features.
//!
//! It is a fifth group where the device has one. WebGPU has four, so there the bindings join Bevy's
//! second group, which holds only light probes. The G-buffer pass leaves that group empty.

use std::sync::OnceLock;

use bevy::{
    image::ImageSamplerDescriptor,
    light::IrradianceVolume,
    pbr::RenderViewLightProbes,
    platform::collections::HashMap,
    prelude::*,
    render::{
        render_asset::RenderAssets,
        render_resource::*,
        renderer::RenderDevice,
        settings::WgpuLimits,
        texture::{FallbackImage, GpuImage},
    },
    shader::ShaderDefVal,
};

use super::{FEATURES, Feature, Features, ViewBindings};
use crate::{
    bevy_internals::standard_material::{add_def, has_def, is_prepass, remove_def},
    common::limits::check_bindings,
};

const LABEL: &str = "view_bindings";
/// Marks a pipeline whose vertex stage reads the features. Metal has few slots there, and Bevy may take all.
pub(crate) const VERTEX_STAGE_DEF: &str = "VERTEX_READS_VIEW_BINDINGS";
/// More than the layouts that the features can be combined to, each for an exempt draw and another.
const MOST_GROUPS: usize = 128;
/// The binding of the sampler in `filtering.wgsl`. It comes after those of all features.
const SAMPLER_BINDING: u32 = 16 * (FEATURES as u32 + 1);
const BEVYS_GROUPS: usize = 4;
const PROBE_GROUP: usize = 1;
/// In that group, Bevy's bindings for clustered decals start here.
const FIRST_DECAL_BINDING: u32 = 5;
/// The definitions under which Bevy's shaders declare arrays in that group.
const ARRAY_DEFS: [&str; 3] = [
    "MULTIPLE_LIGHT_PROBES_IN_ARRAY",
    "CLUSTERED_DECALS_ARE_USABLE",
    "LIGHT_TEXTURES",
];

/// One view's resources, and the groups that draws have asked for.
pub(crate) struct ViewGroups {
    pub(super) switched_on: u8,
    /// What the features have provided, by binding number.
    pub(super) resources: HashMap<u32, OwnedBindingResource>,
    exempt: Option<(u32, OwnedBindingResource)>,
    /// The groups, in the order in which they were first asked for.
    groups: [OnceLock<(GroupKey, Option<BindGroup>)>; MOST_GROUPS],
}

#[derive(Clone, Copy, PartialEq)]
struct GroupKey {
    /// A bit for the probes and for each feature.
    parts: u32,
    stages: ShaderStages,
    is_exempt: bool,
}

/// The sampler that the features share.
pub(super) struct Filtering(Sampler);

impl FromWorld for Filtering {
    fn from_world(world: &mut World) -> Self {
        let linear = ImageSamplerDescriptor::linear();
        Self(
            world
                .resource::<RenderDevice>()
                .create_sampler(&linear.as_wgpu()),
        )
    }
}

impl ViewGroups {
    pub(super) fn new(Filtering(sampler): &Filtering) -> Self {
        let sampler = OwnedBindingResource::Sampler(SamplerBindingType::Filtering, sampler.clone());
        let groups = std::array::from_fn(|_| OnceLock::new());
        Self {
            switched_on: 0,
            resources: [(SAMPLER_BINDING, sampler)].into(),
            exempt: None,
            groups,
        }
    }

    /// What [`DrawExempt`](super::DrawExempt) binds in place of the feature's first resource.
    pub fn exempt_with(&mut self, feature: Feature, resource: OwnedBindingResource) {
        self.exempt = Some((feature.binding_numbers().start, resource));
    }

    /// `None` if a resource has not been provided.
    pub fn group(
        &self,
        layout: &BindGroupLayoutDescriptor,
        is_exempt: bool,
        cache: &PipelineCache,
        device: &RenderDevice,
    ) -> Option<&BindGroup> {
        let key = GroupKey {
            parts: (layout.entries.iter())
                .fold(0, |parts, entry| parts | 1 << (entry.binding / 16)),
            stages: layout
                .entries
                .iter()
                .map(|entry| entry.visibility)
                .collect(),
            is_exempt,
        };
        let create = || {
            let entry = |&BindGroupLayoutEntry { binding, .. }| {
                let resource = match &self.exempt {
                    Some((number, resource)) if is_exempt && *number == binding => resource,
                    _ => self.resources.get(&binding)?,
                };
                Some(BindGroupEntry {
                    binding,
                    resource: resource.get_binding(),
                })
            };
            let entries: Option<Vec<_>> = layout.entries.iter().map(entry).collect();
            Some(device.create_bind_group(LABEL, &cache.get_bind_group_layout(layout), &entries?))
        };
        let mut groups = (self.groups.iter()).map(|slot| slot.get_or_init(|| (key, create())));
        groups.find(|(other, _)| *other == key)?.1.as_ref()
    }
}

pub(super) fn layout(
    entries: impl Iterator<Item = BindGroupLayoutEntry>,
    is_read_by_vertices: bool,
) -> BindGroupLayoutDescriptor {
    let mut entries = Vec::from_iter(entries);
    for entry in entries.iter_mut().filter(|_| !is_read_by_vertices) {
        entry.visibility.remove(ShaderStages::VERTEX);
    }
    let is_features_texture = |entry: &BindGroupLayoutEntry| {
        entry.binding >= 16 && matches!(entry.ty, BindingType::Texture { .. })
    };
    if entries.iter().any(is_features_texture) {
        let sampler = binding_types::sampler(SamplerBindingType::Filtering);
        entries.push(sampler.build(SAMPLER_BINDING, ShaderStages::FRAGMENT));
    }
    BindGroupLayoutDescriptor::new(LABEL, &entries)
}

/// The number and the layout of our group, if the pipeline has one.
pub(super) fn find(
    pipeline: &RenderPipelineDescriptor,
) -> Option<(usize, &BindGroupLayoutDescriptor)> {
    pipeline
        .layout
        .iter()
        .enumerate()
        .find(|(_, layout)| layout.label == LABEL)
}

/// The definition for a shader that has the features' bindings in the group `number`.
pub(crate) fn group_def(number: usize) -> ShaderDefVal {
    ShaderDefVal::UInt("VIEW_BINDING_GROUP".into(), number as u32)
}

/// A filterable image and its sampler.
fn sampled(image: &GpuImage, dimension: TextureViewDimension) -> [OwnedBindingResource; 2] {
    [
        OwnedBindingResource::TextureView(dimension, image.texture_view.clone()),
        OwnedBindingResource::Sampler(SamplerBindingType::Filtering, image.sampler.clone()),
    ]
}

/// If the device has too few of something, the error names it and the pipeline stays as it was.
pub(super) fn add_features(
    original: &mut RenderPipelineDescriptor,
    features: &Features,
    (switched_on, is_blended): (u8, bool),
    limits: &WgpuLimits,
) -> Result<(), &'static str> {
    let is_prepass = is_prepass(original);
    if original.fragment.is_none() || (is_prepass && !has_def(original, "DEFERRED_PREPASS")) {
        return Ok(());
    }
    let (mut pipeline, mut entries) = (original.clone(), Vec::new());
    for (index, feature) in features.0.iter().enumerate() {
        if let Some(feature) = feature
            && (feature.switch.is_none() || switched_on & Feature(index).bit() != 0)
            && (feature.edit)(&mut pipeline, is_blended)
        {
            entries.extend(&feature.layout);
        }
    }
    if entries.is_empty() || pipeline.layout.len() != BEVYS_GROUPS {
        return Ok(());
    }

    let is_read_by_vertices = has_def(&pipeline, VERTEX_STAGE_DEF);
    if limits.max_bind_groups as usize > BEVYS_GROUPS && !is_prepass {
        pipeline
            .layout
            .push(layout(entries.into_iter(), is_read_by_vertices));
        add_def(&mut pipeline, group_def(BEVYS_GROUPS));
    } else {
        // A group cannot have both arrays of textures and uniform buffers. So a device that has arrays,
        // and only four groups, gets what WebGPU gets: one probe of each kind, and no decals.
        let probes = (pipeline.layout[PROBE_GROUP].entries.iter())
            .filter(|entry| entry.binding < FIRST_DECAL_BINDING)
            .map(|&entry| BindGroupLayoutEntry {
                count: None,
                ..entry
            });
        pipeline.layout[PROBE_GROUP] = layout(probes.chain(entries), is_read_by_vertices);
        ARRAY_DEFS
            .iter()
            .for_each(|def| remove_def(&mut pipeline, def));
        add_def(&mut pipeline, group_def(PROBE_GROUP));
    }
    check_bindings(&pipeline.layout, limits)?;
    *original = pipeline;
    Ok(())
}

/// The first light probe of each kind, by Bevy's binding numbers.
pub(super) fn provide_probes(
    mut bindings: ResMut<ViewBindings>,
    views: Query<(
        Option<&RenderViewLightProbes<EnvironmentMapLight>>,
        Option<&RenderViewLightProbes<IrradianceVolume>>,
    )>,
    (images, fallback): (Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
) {
    for (&view, groups) in &mut bindings.views {
        let (maps, volumes) = views.get(view).unwrap_or_default();
        let map = maps.and_then(|maps| maps.binding_index_to_textures.first());
        let (diffuse, specular) = map
            .and_then(|map| images.get(map.diffuse).zip(images.get(map.specular)))
            .unwrap_or((&fallback.cube, &fallback.cube));
        let volume =
            volumes.and_then(|volumes| images.get(*volumes.binding_index_to_textures.first()?));
        let [diffuse, map_sampler] = sampled(diffuse, TextureViewDimension::Cube);
        let [specular, _] = sampled(specular, TextureViewDimension::Cube);
        let [volume, volume_sampler] =
            sampled(volume.unwrap_or(&fallback.d3), TextureViewDimension::D3);
        groups.resources.extend((0..).zip([
            diffuse,
            specular,
            map_sampler,
            volume,
            volume_sampler,
        ]));
    }
}
