package legacycore

import (
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/xosync/xosync/proto/xospb"
)

// reflect serves v1alpha, whose messages are those of v1, with one file in each reply.
func (p *Proxy) reflect(stream grpc.ServerStream, loaded bool) error {
	for {
		request := &reflectionpb.ServerReflectionRequest{}
		if err := stream.RecvMsg(request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		reply := &reflectionpb.ServerReflectionResponse{OriginalRequest: request}
		if _, listing := request.MessageRequest.(*reflectionpb.ServerReflectionRequest_ListServices); listing {
			reply.MessageResponse = &reflectionpb.ServerReflectionResponse_ListServicesResponse{ListServicesResponse: &reflectionpb.ListServiceResponse{
				Service: []*reflectionpb.ServiceResponse{{Name: "xos.dynamicload"}, {Name: "xos.utility"}, {Name: "xos.xos"}},
			}}
		} else if file, err := p.describe(request, loaded); err == nil {
			reply.MessageResponse = &reflectionpb.ServerReflectionResponse_FileDescriptorResponse{
				FileDescriptorResponse: &reflectionpb.FileDescriptorResponse{FileDescriptorProto: [][]byte{file}},
			}
		} else {
			reply.MessageResponse = &reflectionpb.ServerReflectionResponse_ErrorResponse{
				ErrorResponse: &reflectionpb.ErrorResponse{ErrorCode: int32(codes.NotFound), ErrorMessage: "not found"},
			}
		}
		if err := stream.SendMsg(reply); err != nil {
			return err
		}
	}
}

func (p *Proxy) describe(request *reflectionpb.ServerReflectionRequest, loaded bool) ([]byte, error) {
	file, _ := protoregistry.GlobalFiles.FindFileByPath(request.GetFileByFilename())
	if symbol, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(request.GetFileContainingSymbol())); err == nil {
		file = symbol.ParentFile()
	}
	if file == nil || file == xospb.File_xoscore_proto {
		return nil, protoregistry.NotFound
	}
	described := protodesc.ToFileDescriptorProto(file)
	if file == xospb.File_xos_proto {
		if !loaded {
			described.MessageType = slices.DeleteFunc(described.MessageType, ofKubernetes[*descriptorpb.DescriptorProto])
			described.Service[0].Method = slices.DeleteFunc(described.Service[0].Method, ofKubernetes[*descriptorpb.MethodDescriptorProto])
		}
		if p.other != nil {
			described.MessageType = append(described.MessageType, otherMessages()...)
		}
		shiftSchema(described, p.listShift())
		if p.options.EditSchema != nil {
			p.options.EditSchema(described)
		}
	}
	return proto.Marshal(described)
}

func ofKubernetes[T interface{ GetName() string }](declared T) bool {
	return strings.Contains(declared.GetName(), "Kubernetes")
}
