#define_import_path bevy_shadecraft::fog::depth

// The view's depth: the first of each fog pass's own bindings.

#ifdef MULTISAMPLED
@group(3) @binding(0) var depth_texture: texture_depth_multisampled_2d;
#else
@group(3) @binding(0) var depth_texture: texture_depth_2d;
#endif
