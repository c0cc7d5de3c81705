// R looks for R_init_jointasr, and the linker keeps only what it calls.
void R_init_jointasr_extendr(void *dll);
void register_extendr_panic_hook(void);

void R_init_jointasr(void *dll) {
    register_extendr_panic_hook();
    R_init_jointasr_extendr(dll);
}
