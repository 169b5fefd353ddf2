#include <vmlinux.h>

static int hidden(int value) { return value + 1; }
long inode_number(struct inode* inode, unsigned char bias) { return inode->i_ino + hidden(bias); }
