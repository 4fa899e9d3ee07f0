//! Passes that run one shader over a view, with their pipelines made on first use.

use bevy::{
    core_pipeline::{FullscreenShader, core_3d::CORE_3D_DEPTH_FORMAT},
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{
        GpuResourceAppExt, RenderApp,
        diagnostic::RecordDiagnostics,
        render_resource::*,
        renderer::{RenderContext, RenderDevice},
        view::ViewTarget,
    },
    shader::ShaderDefVal,
};

use super::{
    limits::check_bindings,
    packer::{Packed, Packer},
    pipeline_wait::{StartedEffects, wait_for},
};

/// Everything that tells one of these pipelines from another.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct PassShader {
    /// Names the pass in debuggers and in Bevy's render diagnostics.
    pub label: &'static str,
    /// An `embedded://` path.
    pub path: &'static str,
    pub defs: Vec<ShaderDefVal>,
    pub layouts: Vec<BindGroupLayoutDescriptor>,
    /// How many triangles the shader's own vertex stage makes. `None` covers the view with one.
    pub triangles: Option<u32>,
    /// The depth test, for a shader that writes a depth.
    pub depth_test: Option<CompareFunction>,
}

/// Where a full-screen triangle is drawn.
pub(crate) struct PassTarget<'a> {
    pub attachment: RenderPassColorAttachment<'a>,
    pub state: ColorTargetState,
}

/// A bind group with its dynamic offsets.
pub(crate) type Binding<'a> = (&'a BindGroup, &'a [u32]);

#[derive(Resource, Default)]
pub(crate) struct PassPipelines {
    render: HashMap<(PassShader, Vec<ColorTargetState>, u32), CachedRenderPipelineId>,
    compute: HashMap<PassShader, CachedComputePipelineId>,
    samplers: Option<(Sampler, Sampler)>,
    /// During a rehearsal: whether all pipelines so far were ready.
    rehearsal: Option<bool>,
    scene_draws: Vec<SceneDraw>,
}

/// A draw that waits for the pass which it shares with others.
struct SceneDraw {
    label: &'static str,
    pipeline: RenderPipeline,
    bindings: Vec<(BindGroup, Vec<u32>)>,
    area: URect,
    triangles: u32,
}

/// Records full-screen and compute passes. Outside a rehearsal, it blocks until their pipelines are ready.
#[derive(SystemParam)]
pub(crate) struct Passes<'w, 's> {
    pub context: RenderContext<'w, 's>,
    pub cache: ResMut<'w, PipelineCache>,
    pipelines: ResMut<'w, PassPipelines>,
    started: ResMut<'w, StartedEffects>,
    packer: Packer<'w>,
    assets: Res<'w, AssetServer>,
    vertex_shader: Res<'w, FullscreenShader>,
}

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<PassPipelines>();
}

impl PassPipelines {
    pub fn has_scene_draws(&self) -> bool {
        !self.scene_draws.is_empty()
    }
}

impl Passes<'_, '_> {
    /// A bind group for the last of the shader's layouts.
    pub fn bind(&self, shader: &PassShader, entries: &[BindGroupEntry]) -> BindGroup {
        let layout = shader.layouts.last().expect("a pass has bindings");
        let layout = self.cache.get_bind_group_layout(layout);
        let device = self.context.render_device();
        device.create_bind_group(shader.label, &layout, entries)
    }

    /// A layout and its bind group, numbered in the order given.
    pub fn group(
        &self,
        label: &'static str,
        stages: ShaderStages,
        bindings: Vec<(BindGroupLayoutEntryBuilder, BindingResource)>,
    ) -> (BindGroupLayoutDescriptor, BindGroup) {
        let numbered = (0..).zip(bindings).map(|(binding, (kind, resource))| {
            (
                kind.build(binding, stages),
                BindGroupEntry { binding, resource },
            )
        });
        let (kinds, entries): (Vec<_>, Vec<_>) = numbered.unzip();
        let layout = BindGroupLayoutDescriptor::new(label, &kinds);
        let group = self.context.render_device().create_bind_group(
            label,
            &self.cache.get_bind_group_layout(&layout),
            &entries,
        );
        (layout, group)
    }

    pub fn uniform<T: ShaderType + encase::internal::WriteInto>(&mut self, value: &T) -> Packed {
        self.packer.pack(&uniform_bytes(value))
    }

    /// A linear and a nearest sampler, both clamping.
    pub fn samplers(&mut self) -> (Sampler, Sampler) {
        let sampler = |filter| {
            let descriptor = SamplerDescriptor {
                mag_filter: filter,
                min_filter: filter,
                ..default()
            };
            self.context.render_device().create_sampler(&descriptor)
        };
        self.pipelines
            .samplers
            .get_or_insert_with(|| (sampler(FilterMode::Linear), sampler(FilterMode::Nearest)))
            .clone()
    }

    /// Whether the effect of this name may draw. Until then, `draw` is rehearsed in every frame. It
    /// returns whether the effect would show.
    pub fn has_started(
        &mut self,
        name: &'static str,
        draw: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        if !self.started.contains(name) {
            let mut would_show = false;
            if self.rehearse(|passes| would_show = draw(passes)) && would_show {
                self.started.insert(name);
            }
        }
        self.started.contains(name)
    }

    /// Compiles the pipelines that `draw` asks for in the background, and records none of its passes.
    /// Returns whether all are ready.
    pub fn rehearse(&mut self, draw: impl FnOnce(&mut Self)) -> bool {
        let outer = self.begin_rehearsal();
        draw(self);
        self.end_rehearsal(outer)
    }

    /// The first half of [`Self::rehearse`]. It returns what [`Self::end_rehearsal`] takes.
    pub fn begin_rehearsal(&mut self) -> Option<bool> {
        self.pipelines.rehearsal.replace(true)
    }

    pub fn end_rehearsal(&mut self, outer: Option<bool>) -> bool {
        std::mem::replace(&mut self.pipelines.rehearsal, outer) == Some(true)
    }

    pub fn is_rehearsing(&self) -> bool {
        self.pipelines.rehearsal.is_some()
    }

    /// Waits for the pipeline at this place in the cache. `None` in a rehearsal, which only notes its state.
    fn ask_for(&mut self, pipeline: usize) -> Option<()> {
        let id = CachedRenderPipelineId::new(pipeline);
        let Some(are_all_ready) = &mut self.pipelines.rehearsal else {
            wait_for(&mut self.cache, [id]);
            return Some(());
        };
        // Where Bevy compiles on this thread, as on the web, a new pipeline is ready after this.
        if pipeline >= self.cache.pipelines().count() {
            self.cache.process_queue();
        }
        let state = self.cache.get_render_pipeline_state(id);
        *are_all_ready &= matches!(state, CachedPipelineState::Ok(_));
        None
    }

    /// The pipeline for [`Self::draw`]. `None` in a rehearsal, while its shader loads, or if it has failed.
    pub fn render_pipeline(
        &mut self,
        shader: &PassShader,
        targets: Vec<ColorTargetState>,
        samples: u32,
    ) -> Option<RenderPipeline> {
        let device = self.context.render_device();
        if let Err(shortage) = check_bindings(&shader.layouts, &device.limits()) {
            warn_once!(
                "The pass `{}` is left out, as this device has too few {shortage}. A camera with \
                 fewer prepasses and screen-space effects needs fewer",
                shader.label
            );
            return None;
        }
        // Only whether there is a vertex stage matters, not how much it draws.
        let key = PassShader {
            triangles: shader.triangles.and(Some(0)),
            ..shader.clone()
        };
        let entry = self.pipelines.render.entry((key, targets, samples));
        let id = *entry.or_insert_with_key(|(_, targets, _)| {
            self.cache.queue_render_pipeline(RenderPipelineDescriptor {
                label: Some(shader.label.into()),
                layout: shader.layouts.clone(),
                vertex: match shader.triangles {
                    None => self.vertex_shader.to_vertex_state(),
                    Some(_) => VertexState {
                        shader: self.assets.load(shader.path),
                        shader_defs: shader.defs.clone(),
                        ..default()
                    },
                },
                fragment: Some(FragmentState {
                    shader: self.assets.load(shader.path),
                    shader_defs: shader.defs.clone(),
                    targets: targets.iter().cloned().map(Some).collect(),
                    ..default()
                }),
                depth_stencil: shader.depth_test.map(|test| DepthStencilState {
                    format: CORE_3D_DEPTH_FORMAT,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(test),
                    stencil: default(),
                    bias: default(),
                }),
                multisample: MultisampleState {
                    count: samples,
                    ..default()
                },
                ..default()
            })
        });
        self.ask_for(id.id())?;
        self.cache.get_render_pipeline(id).cloned()
    }

    /// Shades the pixels of `area`, or all of them. Returns `None` if it had no pipeline.
    pub fn draw(
        &mut self,
        shader: &PassShader,
        bindings: &[Binding],
        targets: &[PassTarget],
        area: Option<URect>,
    ) -> Option<()> {
        self.draw_with_depth(shader, bindings, targets, None, area)
    }

    /// Draws as [`Self::draw`] does, with a `depth` for a shader that writes one.
    pub fn draw_with_depth(
        &mut self,
        shader: &PassShader,
        bindings: &[Binding],
        targets: &[PassTarget],
        depth: Option<&TextureView>,
        area: Option<URect>,
    ) -> Option<()> {
        let states = targets.iter().map(|target| target.state.clone()).collect();
        let attachments = Vec::from_iter(targets.iter().map(|target| target.attachment.clone()));
        self.draw_all(&[(shader, states)], bindings, &attachments, depth, area)
    }

    /// Draws with each of several shaders in one pass, which is named after the first.
    pub fn draw_all(
        &mut self,
        draws: &[(&PassShader, Vec<ColorTargetState>)],
        bindings: &[Binding],
        attachments: &[RenderPassColorAttachment],
        depth: Option<&TextureView>,
        area: Option<URect>,
    ) -> Option<()> {
        let samples = match depth {
            Some(depth) => depth.texture().sample_count(),
            None => attachments[0].view.texture().sample_count(),
        };
        let pipelines = (draws.iter())
            .map(|(shader, states)| self.render_pipeline(shader, states.clone(), samples));
        let pipelines: Vec<_> = Vec::from_iter(pipelines)
            .into_iter()
            .collect::<Option<_>>()?;
        let attachments = Vec::from_iter(attachments.iter().cloned().map(Some));
        let shader = draws[0].0;

        let recorder = self.context.diagnostic_recorder();
        let recorder = recorder.as_deref();
        let mut pass = self
            .context
            .command_encoder()
            .begin_render_pass(&RenderPassDescriptor {
                label: Some(shader.label),
                color_attachments: &attachments,
                depth_stencil_attachment: depth.map(|view| depth_attachment(view, LoadOp::Load)),
                ..default()
            });
        let span = recorder.pass_span(&mut pass, shader.label);
        if let Some(area) = area {
            pass.set_scissor_rect(area.min.x, area.min.y, area.width(), area.height());
        }
        for (index, (group, offsets)) in (0..).zip(bindings) {
            pass.set_bind_group(index, *group, offsets);
        }
        for (pipeline, (shader, _)) in pipelines.iter().zip(draws) {
            pass.set_pipeline(pipeline);
            pass.draw(0..3 * shader.triangles.unwrap_or(1), 0..1);
        }
        span.end(&mut pass);
        Some(())
    }

    /// Keeps a draw onto the view's target until [`Self::finish_scene_draws`]. With MSAA, each pass of its own
    /// would load, store and resolve all samples of the target.
    pub fn draw_in_scene(
        &mut self,
        shader: &PassShader,
        bindings: &[Binding],
        (target, blend): (&ViewTarget, BlendState),
        area: URect,
    ) -> Option<()> {
        let state = ColorTargetState {
            blend: Some(blend),
            ..target.main_texture_format().into()
        };
        let samples = target
            .sampled_main_texture()
            .map_or(1, |all| all.sample_count());
        let draw = SceneDraw {
            label: shader.label,
            pipeline: self.render_pipeline(shader, vec![state], samples)?,
            bindings: Vec::from_iter(
                bindings
                    .iter()
                    .map(|&(group, at)| (group.clone(), at.into())),
            ),
            area,
            triangles: shader.triangles.unwrap_or(1),
        };
        self.pipelines.scene_draws.push(draw);
        Some(())
    }

    /// Records the draws that [`Self::draw_in_scene`] has kept, in one pass.
    pub fn finish_scene_draws(&mut self, target: &ViewTarget) {
        let draws = std::mem::take(&mut self.pipelines.scene_draws);
        let Some(first) = draws.first() else { return };
        let recorder = self.context.diagnostic_recorder();
        let recorder = recorder.as_deref();
        let mut pass = (self.context.command_encoder()).begin_render_pass(&RenderPassDescriptor {
            label: Some(first.label),
            color_attachments: &[Some(target.get_color_attachment())],
            ..default()
        });
        let span = recorder.pass_span(&mut pass, first.label);
        for draw in &draws {
            let area = draw.area;
            pass.set_scissor_rect(area.min.x, area.min.y, area.width(), area.height());
            pass.set_pipeline(&draw.pipeline);
            for (index, (group, offsets)) in (0..).zip(&draw.bindings) {
                pass.set_bind_group(index, group, offsets);
            }
            pass.draw(0..3 * draw.triangles, 0..1);
        }
        span.end(&mut pass);
    }

    /// A pass that draws nothing, for the sake of its attachment's operations.
    pub fn load_and_store(&mut self, attachment: RenderPassColorAttachment) {
        let descriptor = RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..default()
        };
        self.context
            .command_encoder()
            .begin_render_pass(&descriptor);
    }

    /// Runs a compute shader. Returns `None` if it had no pipeline.
    pub fn dispatch(
        &mut self,
        shader: &PassShader,
        bindings: &[Binding],
        groups: UVec2,
    ) -> Option<()> {
        let id = *self
            .pipelines
            .compute
            .entry(shader.clone())
            .or_insert_with(|| {
                self.cache
                    .queue_compute_pipeline(ComputePipelineDescriptor {
                        label: Some(shader.label.into()),
                        layout: shader.layouts.clone(),
                        shader: self.assets.load(shader.path),
                        shader_defs: shader.defs.clone(),
                        ..default()
                    })
            });
        self.ask_for(id.id())?;
        let pipeline = self.cache.get_compute_pipeline(id)?;

        let recorder = self.context.diagnostic_recorder();
        let recorder = recorder.as_deref();
        let mut pass = self
            .context
            .command_encoder()
            .begin_compute_pass(&ComputePassDescriptor {
                label: Some(shader.label),
                ..default()
            });
        let span = recorder.pass_span(&mut pass, shader.label);
        pass.set_pipeline(pipeline);
        for (index, (group, offsets)) in (0..).zip(bindings) {
            pass.set_bind_group(index, &***group, offsets);
        }
        pass.dispatch_workgroups(groups.x, groups.y, 1);
        span.end(&mut pass);
        Some(())
    }
}

pub(crate) fn uniform_buffer<T: ShaderType + encase::internal::WriteInto>(
    value: &T,
    device: &RenderDevice,
) -> Buffer {
    device.create_buffer_with_data(&BufferInitDescriptor {
        label: None,
        contents: &uniform_bytes(value),
        usage: BufferUsages::UNIFORM,
    })
}

fn uniform_bytes<T: ShaderType + encase::internal::WriteInto>(value: &T) -> Vec<u8> {
    let mut bytes = encase::UniformBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}

/// A two-dimensional texture with one sample and one mip level, for `TextureCache`.
pub(crate) fn screen_texture(
    label: &'static str,
    size: UVec2,
    format: TextureFormat,
    usage: TextureUsages,
) -> TextureDescriptor<'static> {
    TextureDescriptor {
        label: Some(label),
        size: bevy::image::ToExtents::to_extents(size),
        mip_level_count: 1,
        sample_count: 1,
        dimension: TextureDimension::D2,
        format,
        usage: usage | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    }
}

/// An attachment that starts out as zero.
pub(crate) fn cleared(view: &TextureView) -> RenderPassColorAttachment<'_> {
    RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: default(),
    }
}

/// An attachment that keeps what it has.
pub(crate) fn loaded(view: &TextureView) -> RenderPassColorAttachment<'_> {
    let mut attachment = cleared(view);
    attachment.ops.load = LoadOp::Load;
    attachment
}

pub(crate) fn depth_attachment(
    view: &TextureView,
    load: LoadOp<f32>,
) -> RenderPassDepthStencilAttachment<'_> {
    RenderPassDepthStencilAttachment {
        view,
        // wgpu stores a read-only attachment too, with no barrier for that.
        depth_ops: Some(Operations {
            load,
            store: StoreOp::Store,
        }),
        stencil_ops: None,
    }
}

/// The layout entry and shader definition for reading a view's depth.
pub(crate) fn depth_binding(msaa: Msaa) -> (BindGroupLayoutEntryBuilder, Vec<ShaderDefVal>) {
    match msaa {
        Msaa::Off => (binding_types::texture_depth_2d(), Vec::new()),
        _ => (
            binding_types::texture_depth_2d_multisampled(),
            vec!["MULTISAMPLED".into()],
        ),
    }
}

/// Returns the layout entry of a texture that shaders load floats from, such as a depth.
pub(crate) fn sampled_floats(samples: u32) -> BindGroupLayoutEntryBuilder {
    let floats = TextureSampleType::Float { filterable: false };
    match samples {
        1 => binding_types::texture_2d(floats),
        _ => binding_types::texture_2d_multisampled(floats),
    }
}
