//! What the fog's passes have in common.

use bevy::{
    ecs::{query::QueryData, system::SystemParam},
    pbr::MeshViewBindGroup,
    prelude::*,
    render::{
        render_resource::{binding_types::*, *},
        texture::{FallbackImage, TextureCache},
        view::{ViewDepthTexture, ViewTarget},
    },
    shader::ShaderDefVal,
};

use crate::{
    bevy_internals::{
        depth_views::DepthMaps,
        light_group::{LightResources, LitView, UNBOUND_DEFS},
        lit_view::LitViews,
        view_bindings::{Feature, Features, ViewBindings},
    },
    common::{
        fullscreen::{
            Binding, PassShader, PassTarget, Passes, cleared, depth_binding, screen_texture,
        },
        screen::MainPass,
        view_fog::ViewFog,
    },
    fog::{
        FogLighting, MAX_FOG_TEXTURES,
        materials::REGIONS_DEF,
        view::{FogBuffers, Shared, VOLUME_FORMAT},
    },
    shading::features::{FOG, FOG_DENSITY, FOG_REGIONS, PROJECTORS},
};

pub(super) const FILTERED: TextureSampleType = TextureSampleType::Float { filterable: true };
pub(super) const UNFILTERED: TextureSampleType = TextureSampleType::Float { filterable: false };
/// The format of the target of a pass that writes only to storage.
const UNUSED_FORMAT: TextureFormat = TextureFormat::R8Unorm;

/// The label of a pass and the path of its shader.
macro_rules! shader {
    ($name:literal) => {
        (
            concat!("fog_", $name),
            concat!("embedded://bevy_shadecraft/fog/passes/", $name, ".wgsl"),
        )
    };
}
pub(super) use shader;

/// A binding of the fourth group, by its number in `inputs.wgsl` or in the pass's own shader.
pub(super) type Input<'a> = (u32, BindGroupLayoutEntryBuilder, BindingResource<'a>);

#[derive(QueryData)]
pub(super) struct FoggedView {
    entity: Entity,
    pub main_pass: MainPass,
    pub buffers: &'static FogBuffers,
    lit: LitView,
    bevys_groups: &'static MeshViewBindGroup,
    depth: &'static ViewDepthTexture,
    pub msaa: &'static Msaa,
    pub target: &'static ViewTarget,
}

impl<'a> FoggedViewItem<'a, '_> {
    pub fn depth_input(&self) -> Input<'a> {
        (
            10,
            depth_binding(*self.msaa).0,
            self.depth.view().into_binding(),
        )
    }
}

/// What a pass reads beside its inputs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reads {
    /// The fog's settings, and all that Bevy binds for a material: the atmosphere and the G-buffer too.
    BevysView,
    /// Each of the rest has Bevy's lights and shadows, and what the one before it has.
    Settings,
    Shade,
    Everything,
}

#[derive(SystemParam)]
pub(super) struct FogPasses<'w, 's> {
    pub passes: Passes<'w, 's>,
    textures: ResMut<'w, TextureCache>,
    lit_views: LitViews<'w>,
    lights: LightResources<'w>,
    features: (Res<'w, Features>, Res<'w, ViewBindings>),
}

/// The resources of `inputs.wgsl`.
#[derive(SystemParam)]
pub(super) struct Inputs<'w> {
    pub shared: Res<'w, Shared>,
    roofs: Res<'w, DepthMaps<FogLighting>>,
    pub fallback: Res<'w, FallbackImage>,
}

pub(super) fn surroundings_input(buffers: &FogBuffers) -> Input<'_> {
    (
        1,
        uniform_buffer_sized(false, None),
        buffers.surroundings.as_entire_binding(),
    )
}

pub(super) fn masks_input(buffers: &FogBuffers) -> Option<Input<'_>> {
    Some((
        20,
        storage_buffer_read_only_sized(false, None),
        buffers.masks.binding()?,
    ))
}

/// Returns the input for a pass that fills a volume, and the volume's columns if there is one in this frame.
pub(super) fn written_volume<'a>(
    binding: u32,
    volume: &'a Option<TextureView>,
    shared: &'a Shared,
) -> (Input<'a>, Option<UVec2>) {
    let kind = texture_storage_3d(VOLUME_FORMAT, StorageTextureAccess::WriteOnly);
    let written = volume.as_ref().unwrap_or(&shared.empty_volume);
    let columns = uvec2(written.texture().width(), written.texture().height());
    (
        (binding, kind, written.into_binding()),
        volume.as_ref().and(Some(columns)),
    )
}

impl Inputs<'_> {
    pub fn sky<'a>(&'a self, buffers: &'a FogBuffers) -> [Input<'a>; 2] {
        let sky = buffers
            .frame
            .sky
            .as_ref()
            .unwrap_or(&self.fallback.cube.texture_view);
        [
            (3, texture_cube(FILTERED), sky.into_binding()),
            (
                4,
                sampler(SamplerBindingType::Filtering),
                self.shared.clamping.into_binding(),
            ),
        ]
    }

    /// All of them, and the pass's `own`.
    pub fn with<'a>(
        &'a self,
        view: &'a FoggedViewItem,
        own: impl IntoIterator<Item = Input<'a>>,
    ) -> Option<Vec<Input<'a>>> {
        let buffers = view.buffers;
        let textures = (0..MAX_FOG_TEXTURES).map(|slot| {
            let texture = buffers
                .frame
                .regions
                .textures
                .get(slot)
                .unwrap_or(&self.shared.empty_volume);
            (
                5 + slot as u32,
                texture_3d(FILTERED),
                texture.into_binding(),
            )
        });
        let others = [
            (
                0,
                storage_buffer_read_only_sized(false, None),
                buffers.lamps.binding()?,
            ),
            surroundings_input(buffers),
            (
                2,
                texture_2d_array(TextureSampleType::Depth),
                self.roofs.texture.as_ref()?.into_binding(),
            ),
            (
                9,
                sampler(SamplerBindingType::Filtering),
                self.shared.repeating.into_binding(),
            ),
            view.depth_input(),
            masks_input(buffers)?,
        ];
        Some(
            textures
                .chain(self.sky(buffers))
                .chain(others)
                .chain(own)
                .collect(),
        )
    }
}

/// A shader with its four bind groups: two of Bevy's, the fog's features, and its inputs.
pub(super) struct FogPass {
    pub shader: PassShader,
    groups: Vec<(BindGroup, Vec<u32>)>,
}

/// One of the draws of a pass.
pub(super) struct Variant {
    /// The definitions that it adds to the pass's shader.
    pub defs: &'static [&'static str],
    pub targets: Vec<ColorTargetState>,
    /// If not, its pipeline only compiles in the background, for when it is first needed.
    pub is_drawn: bool,
}

impl FogPass {
    pub fn without_defs(mut self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        (self.shader.defs)
            .retain(|def| !matches!(def, ShaderDefVal::Bool(name, _) if is_unwanted(name)));
        self
    }

    pub fn draw(
        &self,
        passes: &mut Passes,
        targets: &[PassTarget],
        area: Option<URect>,
    ) -> Option<()> {
        passes.draw(&self.shader, &self.bindings(), targets, area)
    }

    pub fn draw_variants(
        &self,
        passes: &mut Passes,
        variants: &[Variant],
        attachments: &[RenderPassColorAttachment],
        area: Option<URect>,
    ) -> Option<()> {
        let shaders = Vec::from_iter(variants.iter().map(|variant| {
            let mut shader = self.shader.clone();
            shader
                .defs
                .extend(variant.defs.iter().map(|&def| def.into()));
            shader
        }));
        let (mut draws, samples) = (Vec::new(), attachments[0].view.texture().sample_count());
        for (
            shader,
            Variant {
                targets, is_drawn, ..
            },
        ) in shaders.iter().zip(variants)
        {
            match is_drawn {
                true => draws.push((shader, targets.clone())),
                false => {
                    _ = passes.rehearse(|passes| {
                        _ = passes.render_pipeline(shader, targets.clone(), samples)
                    })
                }
            }
        }
        passes.draw_all(&draws, &self.bindings(), attachments, None, area)
    }

    pub fn bindings(&self) -> Vec<Binding<'_>> {
        (self
            .groups
            .iter()
            .map(|(group, offsets)| (group, &offsets[..])))
        .collect()
    }
}

pub(super) fn overwritten(view: &TextureView) -> PassTarget<'_> {
    PassTarget {
        attachment: cleared(view),
        state: view.texture().format().into(),
    }
}

impl FogPasses<'_, '_> {
    fn features_of(
        &self,
        view: &FoggedViewItem,
        reads: Reads,
    ) -> (Vec<Feature>, Vec<ShaderDefVal>) {
        let (mut features, mut defs) = (vec![FOG], ViewFog::defs(2).to_vec());
        defs.push("FOG_PASS".into());
        let is_on = |feature| self.features.1.is_on(view.entity, feature);
        if matches!(reads, Reads::Shade | Reads::Everything) {
            features.push(FOG_REGIONS);
        }
        if reads == Reads::Everything {
            features.push(FOG_DENSITY);
        }
        if is_on(FOG_REGIONS) && reads == Reads::Everything {
            defs.push(REGIONS_DEF.into());
        }
        if is_on(PROJECTORS) && reads == Reads::Everything {
            features.push(PROJECTORS);
        }
        (features, defs)
    }

    pub fn has_projectors(&self, view: &FoggedViewItem) -> bool {
        self.features.1.is_on(view.entity, PROJECTORS)
    }

    pub fn pass(
        &mut self,
        (label, path): (&'static str, &'static str),
        view: &FoggedViewItem,
        reads: Reads,
        inputs: Vec<Input>,
    ) -> Option<FogPass> {
        let ((mut defs, mut layouts), bevys) = self
            .lit_views
            .for_pass(view.main_pass.view, view.bevys_groups)?;
        let mut groups: Vec<_> = bevys
            .map(|(group, offsets)| (group.clone(), offsets.to_vec()))
            .into();
        let (cache, device) = (&self.passes.cache, self.passes.context.render_device());
        let bind = |layout: &BindGroupLayoutDescriptor, entries: &[BindGroupEntry]| {
            device.create_bind_group(label, &cache.get_bind_group_layout(layout), entries)
        };
        if reads != Reads::BevysView {
            let entries = self.lights.entries(&view.lit, &mut layouts[0])?;
            groups[0] = (bind(&layouts[0], &entries), view.lit.offsets().into());
        }

        let (features, own_defs) = self.features_of(view, reads);
        let features = self.features.0.layout(&features);
        let (kinds, entries): (Vec<_>, Vec<_>) = (inputs.into_iter())
            .map(|(binding, kind, resource)| {
                (
                    kind.build(binding, ShaderStages::FRAGMENT),
                    BindGroupEntry { binding, resource },
                )
            })
            .unzip();
        let inputs = BindGroupLayoutDescriptor::new(label, &kinds);
        let shared = self
            .features
            .1
            .get(&view.entity)?
            .group(&features, false, cache, device)?;
        groups.extend([shared.clone(), bind(&inputs, &entries)].map(|group| (group, Vec::new())));
        layouts.extend([features, inputs]);

        defs.extend(own_defs);
        let mut pass = FogPass {
            shader: PassShader {
                label,
                path,
                defs,
                layouts,
                ..default()
            },
            groups,
        }
        .without_defs(|name| {
            name.starts_with("SHADOW_FILTER_METHOD")
                || (reads != Reads::BevysView && UNBOUND_DEFS.contains(&name))
        });
        // Many samples along a ray are a filter already.
        pass.shader
            .defs
            .push("SHADOW_FILTER_METHOD_HARDWARE_2X2".into());
        Some(pass)
    }

    pub fn texture(
        &mut self,
        label: &'static str,
        size: UVec2,
        format: TextureFormat,
    ) -> TextureView {
        let descriptor = screen_texture(label, size, format, TextureUsages::RENDER_ATTACHMENT);
        self.textures
            .get(self.passes.context.render_device(), descriptor)
            .default_view
    }

    /// Runs a shader that writes to storage, once for each cell of `size`. It is no compute shader, as Bevy
    /// binds light textures and the atmosphere for fragments alone.
    pub fn fill(&mut self, pass: &FogPass, size: UVec2) {
        let unused = self.texture("fog_unused", size, UNUSED_FORMAT);
        pass.draw(&mut self.passes, &[overwritten(&unused)], None);
    }

    /// Passes that are not needed in this frame only compile their pipelines, in the background, for when they are.
    pub fn rehearse_unless(&mut self, is_needed: bool, draw: impl FnOnce(&mut Self)) {
        let outer = (!is_needed).then(|| self.passes.begin_rehearsal());
        draw(self);
        if let Some(outer) = outer {
            self.passes.end_rehearsal(outer);
        }
    }
}
