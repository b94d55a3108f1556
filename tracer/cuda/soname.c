/* A library with nothing but a name and a symbol version, such as libcublas.so.13. Once it is preloaded, the
 * loader takes it for NVIDIA's, and finds the functions in the stand-in. */
typedef int WsNoCode;
