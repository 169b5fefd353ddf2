#ifdef __KERNEL__
#define GADGET_LIMIT 12
struct gadget {
  long serial;
};
#endif
struct inode {
  not_a_type broken;
};
