/* A Direct3D 11 program, for scripts/check-vulkan. Each frame has a clear, a cheap draw and a costly one. There are 100, or
   as many as its argument says. */
#define COBJMACROS
#include <d3d11.h>
#include <d3dcompiler.h>
#include <stdlib.h>

/* Wine 8's compiler has no loops, calls or sines. */
#define EIGHT(text) text text text text text text text text
static const char SOURCE[] =
    "float4 corners(uint id : SV_VertexID) : SV_Position { float i = id; return float4(4 * i * (2 - i) - 1, 1 - 2 * i * (i - 1), 0, 1); }\n"
    "float4 cheap(float4 at : SV_Position) : SV_Target { return at * 0.004; }\n"
    "Texture2D grain;\nSamplerState smoothly;\n"
    "float4 costly(float4 at : SV_Position) : SV_Target {\n"
    "    float4 v = at * 0.01;\n" EIGHT(EIGHT("    v = v.yzwx / (v * v + 1.3) + v * 0.125;\n"))
    "    return v + grain.Sample(smoothly, at.xy * 0.37) + grain.Sample(smoothly, v.xy * 71);\n"
    "}\n";

static void check(HRESULT result) {
    if (FAILED(result)) ExitProcess(3);
}

static ID3DBlob *compile(const char *function, const char *target) {
    ID3DBlob *code;
    check(D3DCompile(SOURCE, sizeof SOURCE - 1, NULL, NULL, NULL, function, target, 0, 0, &code, NULL));
    return code;
}

#define CODE(blob) ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob)

int main(int count, char **words) {
    HWND window = CreateWindowA("STATIC", "game", WS_POPUP | WS_VISIBLE, 0, 0, 256, 256, NULL, NULL, NULL, NULL);
    DXGI_SWAP_CHAIN_DESC chain = {{256, 256, {0}, DXGI_FORMAT_R8G8B8A8_UNORM}, {1}, DXGI_USAGE_RENDER_TARGET_OUTPUT, 1, window, TRUE};
    IDXGISwapChain *swapchain;
    ID3D11Device *device;
    ID3D11DeviceContext *context;
    check(D3D11CreateDeviceAndSwapChain(NULL, D3D_DRIVER_TYPE_HARDWARE, NULL, 0, NULL, 0, D3D11_SDK_VERSION, &chain, &swapchain, &device, NULL, &context));
    ID3D11Resource *image;
    ID3D11RenderTargetView *target;
    check(IDXGISwapChain_GetBuffer(swapchain, 0, &IID_ID3D11Texture2D, (void **)&image));
    check(ID3D11Device_CreateRenderTargetView(device, image, NULL, &target));

    static int texels[512][512];
    for (int i = 0; i < 512 * 512; i++) texels[i / 512][i % 512] = rand() * 65599u;
    D3D11_TEXTURE2D_DESC shape = {512, 512, 1, 1, DXGI_FORMAT_R8G8B8A8_UNORM, {1}, D3D11_USAGE_IMMUTABLE, D3D11_BIND_SHADER_RESOURCE};
    ID3D11Texture2D *grain;
    ID3D11ShaderResourceView *view;
    check(ID3D11Device_CreateTexture2D(device, &shape, (&(D3D11_SUBRESOURCE_DATA){texels, sizeof *texels}), &grain));
    check(ID3D11Device_CreateShaderResourceView(device, (ID3D11Resource *)grain, NULL, &view));
    ID3D11DeviceContext_PSSetShaderResources(context, 0, 1, &view);

    ID3DBlob *code[] = {compile("corners", "vs_4_0"), compile("cheap", "ps_4_0"), compile("costly", "ps_4_0")};
    ID3D11VertexShader *corners;
    ID3D11PixelShader *pixels[2];
    check(device->lpVtbl->CreateVertexShader(device, CODE(code[0]), NULL, &corners));
    for (int i = 0; i < 2; i++) check(device->lpVtbl->CreatePixelShader(device, CODE(code[1 + i]), NULL, &pixels[i]));
    ID3D11DeviceContext_VSSetShader(context, corners, NULL, 0);
    ID3D11DeviceContext_IASetPrimitiveTopology(context, D3D11_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    ID3D11DeviceContext_RSSetViewports(context, 1, (&(D3D11_VIEWPORT){0, 0, 256, 256, 0, 1}));
    for (int frame = 0; frame < (count > 1 ? atoi(words[1]) : 100); frame++) {
        ID3D11DeviceContext_OMSetRenderTargets(context, 1, &target, NULL);
        ID3D11DeviceContext_ClearRenderTargetView(context, target, ((float[]){0, 0, 0, 1}));
        for (int draw = 0; draw < 2; draw++) {
            ID3D11DeviceContext_PSSetShader(context, pixels[draw], NULL, 0);
            ID3D11DeviceContext_Draw(context, 3, 0);
        }
        check(IDXGISwapChain_Present(swapchain, 0, 0));
    }
    /* DXVK submits from a thread of its own. */
    Sleep(1000);
    return 0;
}
