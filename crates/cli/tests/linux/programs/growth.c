/* A mapping that the host will not let grow stays as it was. */
#include "show.h"

int main(void) {
    char *area = strcpy(pages(1, PROT_READ | PROT_WRITE), "kept");
    SHOW((long)mremap(area, 4096, 0x70000000, MREMAP_MAYMOVE));
    TEXT(area);
}
