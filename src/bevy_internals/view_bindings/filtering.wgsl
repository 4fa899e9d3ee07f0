#define_import_path bevy_shadecraft::bevy_internals::view_bindings::filtering

// The sampler that all features share, as Metal has only 16 for a whole shader. It is linear and clamps.
@group(#{VIEW_BINDING_GROUP}) @binding(144) var filtering: sampler;
